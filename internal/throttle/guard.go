package throttle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"messrelay/mess"
)

// open lists the starts of the paths that work without a credential. Their calls are
// counted before they are served.
var open = map[string]Kind{
	"/login":          SignIn,
	"/install":        SignIn,
	"/oauth/register": Anonymous,
	"/.well-known/":   Anonymous,
}

// refused says how an answer counts. Calls with a credential are always served, and counted
// only if they fail, so no flood can lock out a valid one, even from the same address.
func refused(r *http.Request, status int) (kind Kind, counts bool) {
	signed := r.Method == http.MethodPost && (strings.HasPrefix(r.URL.Path, "/hooks/") || strings.HasPrefix(r.URL.Path, "/oauth/"))
	switch {
	case status == http.StatusTooManyRequests:
		return Kind{}, false
	case signed:
		return Wrong, status/100 == 4
	case r.Header.Get("Authorization") != "" || r.Method == http.MethodPost && r.URL.Path == "/signin":
		return Wrong, status == http.StatusUnauthorized
	}
	return Anonymous, status == http.StatusUnauthorized
}

// Guard answers 429 to the calls that are over a limit.
func (l *Limiter) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for start, kind := range open {
			if strings.HasPrefix(r.URL.Path, start) && l.turnAway(w, r, kind) {
				return
			}
		}
		a := &answer{ResponseWriter: w, limiter: l, request: r}
		next.ServeHTTP(a, r.WithContext(context.WithValue(r.Context(), answerKey{}, a)))
	})
}

// Excuse keeps a refusal from being counted. It is for a credential that has merely
// expired, whose client renews it only when it gets a 401.
func Excuse(r *http.Request) {
	if a, guarded := r.Context().Value(answerKey{}).(*answer); guarded {
		a.excused = true
	}
}

// turnAway counts a call, and answers it if it is one too many.
func (l *Limiter) turnAway(w http.ResponseWriter, r *http.Request, kind Kind) bool {
	refusal, over := errors.AsType[*mess.Refusal](l.Spend(r, kind))
	if !over {
		return false
	}
	clear(w.Header())
	w.Header().Set("Retry-After", strconv.Itoa(refusal.RetryAfter))
	if strings.Contains(r.Header.Get("Accept"), "text/") && !strings.Contains(r.Header.Get("Accept"), "application/json") {
		http.Error(w, fmt.Sprintf("Sorry, %s.", refusal), http.StatusTooManyRequests)
		return true
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusTooManyRequests)
	_ = json.NewEncoder(w).Encode(refusal) // A client that has gone needs no answer.
	return true
}

type answerKey struct{}

// answer replaces a refusal that is over its limit.
type answer struct {
	http.ResponseWriter
	limiter           *Limiter
	request           *http.Request
	excused, replaced bool
}

func (a *answer) WriteHeader(status int) {
	kind, counts := refused(a.request, status)
	if a.replaced = counts && !a.excused && a.limiter.turnAway(a.ResponseWriter, a.request, kind); !a.replaced {
		a.ResponseWriter.WriteHeader(status)
	}
}

func (a *answer) Write(p []byte) (int, error) {
	if a.replaced {
		return len(p), nil
	}
	return a.ResponseWriter.Write(p)
}

func (a *answer) Flush() { _ = http.NewResponseController(a.ResponseWriter).Flush() }

func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }
