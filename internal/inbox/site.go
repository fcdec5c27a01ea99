package inbox

import (
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"messrelay/mess"
	"messrelay/relay/auth"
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

// Page is a request for one of another package's pages.
type Page struct {
	*http.Request
	W    http.ResponseWriter
	door door
}

// HandlePublic serves a pattern to anyone. An error becomes the error page.
func (in *Inbox) HandlePublic(pattern string, handle func(Page) error) {
	d := door{Inbox: in}
	in.mux.Handle(pattern, d.public(func(w http.ResponseWriter, r *http.Request) error { return handle(Page{r, w, d}) }))
}

// Render answers with a template.
func (p Page) Render(status int, from Templates, name string, data any) {
	p.door.execute(p.W, status, from, name, data)
}

// Explain returns the status and the words for an error, and logs one that is no refusal.
func (p Page) Explain(err error) (status int, message string) { return p.door.explain(p.Request, err) }

// LetFormsLeave allows this page's forms to be redirected to other sites. Browsers apply
// form-action to every redirect that follows a post, so no list of sites would do.
func (p Page) LetFormsLeave() {
	p.W.Header().Set("Content-Security-Policy", strings.Replace(contentPolicy, "form-action 'self'; ", "", 1))
}

// Visit is a Page that someone signed in asks for.
type Visit struct {
	Page
	Pass auth.Pass
	// Token goes into each form that posts, as the field "token".
	Token string
}

// maxSiteForm is the size of the largest form that Handle reads.
const maxSiteForm = 256 << 10

var errLargeForm = mess.Refuse(mess.Invalid, "That form is damaged or over 256 KB, so nothing was done. Go back, and shorten it.")

// Handle serves a pattern to those who are signed in, and the sign-in page to others.
// A POST reaches handle with its form parsed and its token checked.
func (in *Inbox) Handle(pattern string, handle func(Visit) error) {
	d := door{Inbox: in}
	in.mux.Handle(pattern, d.private(func(v visit) error {
		if v.Method == http.MethodPost {
			v.Body = http.MaxBytesReader(v.w, v.Body, maxSiteForm)
			if err := v.ParseForm(); err != nil {
				return errLargeForm
			}
			if !v.session.acceptsForm(v.PostFormValue("token")) {
				return errForged
			}
		}
		return handle(Visit{Page{v.Request, v.w, d}, v.session.Pass, v.session.formToken()})
	}))
}

// Redirect ends an action, and leaves a notice for the next page.
func (p Page) Redirect(target, notice string) {
	visit{Request: p.Request, door: p.door, w: p.W}.leaveNotice(notice)
	http.Redirect(p.W, p.Request, target, http.StatusSeeOther)
}

// Notice returns, once, what Redirect left.
func (p Page) Notice() string { return visit{Request: p.Request, door: p.door, w: p.W}.takeNotice() }
