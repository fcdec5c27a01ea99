package inbox

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay/auth"
)

// Visit is a request by someone who is signed in.
type Visit struct {
	*http.Request
	W    http.ResponseWriter
	Pass auth.Pass
	// FormToken goes into each form that posts, as the field "token".
	FormToken string

	site     site
	exchange Exchange
}

// personHeader is how the script says whom its page was made for.
const personHeader = "Mess-Person"

// private serves those who are signed in, and the sign-in page to others.
func (s site) private(handle func(Visit) error) http.Handler {
	return s.public(func(w http.ResponseWriter, r *http.Request) error {
		p, formToken, err := s.session(r)
		if err != nil {
			return err
		}
		v := Visit{Request: r, W: w, Pass: p, FormToken: formToken, site: s, exchange: s.opts.As(p.Principal())}
		if meant := r.Header.Get(personHeader); meant != "" && meant != v.person() {
			return mess.Refuse(mess.Unauthenticated, "This browser has since signed in as %s in %s. Reload the page.", p.Actor, p.Tenant)
		}
		if !opens(p, r.URL.Query().Get("tenant")) {
			return mess.Refuse(mess.Unauthenticated, "That link is for another tenant, and this browser is signed in to %s.", p.Tenant)
		}
		return handle(v)
	})
}

// opens reports whether a pass is good for an address that names this tenant, or none.
func opens(p auth.Pass, tenant string) bool { return tenant == "" || tenant == string(p.Tenant) }

// person is the same for each sign-in of one person to one tenant.
func (v Visit) person() string {
	return auth.Digest(strings.Join([]string{v.site.opts.Auth.Store.ID(), string(v.Pass.Tenant), v.Pass.Actor.ID}, "\n"))[:16]
}

func (v Visit) stillSignedIn() bool {
	_, _, err := v.site.session(v.Request)
	return err == nil
}

var errForged = mess.Refuse(mess.Forbidden, "That form is from an earlier sign-in, so nothing was done. Reload the page and try again.")

func (v Visit) isFormToken(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(v.FormToken)) == 1
}

const maxPlainForm = 8 << 10

// readPlainForm reads a form without files, and checks its token.
func (v Visit) readPlainForm() error {
	v.Body = http.MaxBytesReader(v.W, v.Body, maxPlainForm)
	if !v.isFormToken(v.PostFormValue("token")) {
		return errForged
	}
	return nil
}

// Render answers with a template.
func (v Visit) Render(status int, from Templates, name string, data any) {
	v.site.render(v.W, status, from, name, data)
}

// Explain returns the status and the words for an error, and logs one that is no refusal.
func (v Visit) Explain(err error) (status int, message string) { return v.site.explain(v.Request, err) }

// maxNotice keeps a notice small enough for a cookie.
const maxNotice = 1000

// Redirect ends an action, and leaves a notice for the next page.
func (v Visit) Redirect(target, notice string) {
	if len(notice) > maxNotice {
		notice = strings.ToValidUTF8(notice[:maxNotice], "") + "…"
	}
	v.site.setCookie(v.W, v.Request, "notice", url.QueryEscape(notice), time.Minute)
	http.Redirect(v.W, v.Request, target, http.StatusSeeOther)
}

// Notice returns, once, what Redirect left.
func (v Visit) Notice() string {
	left := v.site.cookieValue(v.Request, "notice")
	if left == "" {
		return ""
	}
	v.site.setCookie(v.W, v.Request, "notice", "", 0)
	notice, _ := url.QueryUnescape(left) // One that is damaged is dropped.
	return notice
}
