package api

import (
	"fmt"
	"net/http"
	"time"

	"messrelay/relay/auth"
	"messrelay/relay/mail"
	"messrelay/relay/ops"
)

// waitForMail is GET /wait, for a shell loop that wakes an agent.
func (s *Server) waitForMail(w http.ResponseWriter, r *http.Request) error {
	credentials, err := readCredentials(r, r.URL.Query().Get("tenant"))
	if err != nil {
		return err
	}
	credentials.For = auth.ForWaiting(r.URL.Query().Get("agent"))
	caller, err := s.authenticate(r, credentials)
	if err != nil {
		return err
	}

	// Proxies commonly drop a silent call after five minutes.
	q := struct {
		Agent  string        `query:"agent"`
		Tenant string        `query:"tenant"`
		Wait   time.Duration `query:"wait"`
	}{Wait: 4 * time.Minute}
	if err := readQuery(r.URL.Query(), &q, true); err != nil {
		return err
	}
	switch waited, err := ops.WaitForMail.Call(r.Context(), s.opts.As(caller), mail.Wait{Agent: q.Agent, Timeout: q.Wait}); {
	case err != nil:
		return err
	case waited.Line == "":
		w.WriteHeader(http.StatusNoContent)
	default:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, waited.Line)
	}
	return nil
}
