package inbox

import (
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"messrelay/mess"
)

// This file lets other packages serve pages as part of the inbox's site: behind its guard,
// and with its styles, sign-in and error page. They are served on the daemon's own listener only.

// Templates returns a package's parsed pages.
type Templates func() *template.Template

// Parse reads pages/*.html on first use. They can call the inbox's functions, and its
// templates: "head" and "plain" take a title, and "end" closes what "plain" opens.
// Defining "styles" replaces all of the inbox's but the basic ones, and its script.
func Parse(files fs.FS, funcs template.FuncMap) Templates {
	return sync.OnceValue(func() *template.Template {
		return template.Must(ownPages().Funcs(funcs).ParseFS(files, "pages/*.html"))
	})
}

// maxSiteForm is the size of the largest form that Handle reads.
const maxSiteForm = 256 << 10

var errLargeForm = mess.Refuse(mess.Invalid, "That form is damaged or over 256 KB, so nothing was done. Go back, and shorten it.")

// Handle serves a pattern to those who are signed in, and the sign-in page to others.
// A POST reaches handle with its form parsed and its token checked.
func (in *Inbox) Handle(pattern string, handle func(Visit) error) {
	in.mux.Handle(pattern, site{Inbox: in}.private(func(v Visit) error {
		if v.Method == http.MethodPost {
			v.Body = http.MaxBytesReader(v.W, v.Body, maxSiteForm)
			if err := v.ParseForm(); err != nil {
				return errLargeForm
			}
			if !v.isFormToken(v.PostFormValue("token")) {
				return errForged
			}
		}
		return handle(v)
	}))
}

// LetFormsLeave allows this page's forms to be redirected to other sites. Browsers apply
// form-action to every redirect that follows a post, so no list of sites would do.
func (v Visit) LetFormsLeave() {
	v.W.Header().Set("Content-Security-Policy", strings.Replace(contentPolicy, "form-action 'self'; ", "", 1))
}
