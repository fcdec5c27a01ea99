package inbox

import (
	"cmp"
	"errors"
	"net/http"

	"messrelay/mess"
	"messrelay/relay/auth"
)

// public serves anyone. An error becomes the error page.
func (s site) public(handle func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			s.fail(w, r, err)
		}
	})
}

// fail tells the person what went wrong.
func (s site) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, message := s.explain(r, err)
	switch {
	case fromScript(r):
		writeText(w, status, message)
	case status == http.StatusUnauthorized, errors.Is(err, auth.ErrRoleUnknown):
		if worthReturningTo(r) {
			s.rememberReturn(w, r, r.URL.RequestURI())
		}
		if errors.Is(err, auth.ErrSignedOut) && len(s.offers()) > 0 {
			message = "" // They may never have been here.
		}
		s.showSignIn(w, r, status, message)
	default:
		s.render(w, status, pages, "problem", message)
	}
}

func (s site) explain(r *http.Request, err error) (status int, message string) {
	refusal, ok := errors.AsType[*mess.Refusal](err)
	if !ok {
		if r.Context().Err() == nil {
			s.opts.Log.Error("the inbox failed", "route", r.Pattern, "error", err)
		}
		return http.StatusInternalServerError, "Something went wrong in the relay. Try again; its log has the cause."
	}
	return cmp.Or(statuses[refusal.Code], http.StatusUnprocessableEntity), err.Error()
}

var statuses = map[mess.Code]int{
	mess.Unauthenticated: http.StatusUnauthorized,
	mess.Forbidden:       http.StatusForbidden,
	mess.NotFound:        http.StatusNotFound,
	mess.TooFast:         http.StatusTooManyRequests,
	mess.Unavailable:     http.StatusServiceUnavailable,
}
