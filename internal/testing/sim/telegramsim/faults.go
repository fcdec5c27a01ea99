package telegramsim

import (
	"fmt"
	"net/http"
	"slices"

	"messrelay/internal/testing/sim"
)

// Inject implements sim.Chat.
func (s *Server) Inject(f sim.Fault) {
	s.mu.Lock()
	defer s.unlock()
	s.faults = append(s.faults, slices.Repeat([]sim.Fault{f}, max(f.Times, 1))...)
}

// Calls implements sim.Chat.
func (s *Server) Calls(call sim.Call) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[call]
}

// perform runs work under the lock, and then what it returns, as far as a fault lets them.
func (s *Server) perform(w http.ResponseWriter, req *http.Request, call sim.Call, work func() (respond func())) {
	// A proxy's page may well repeat the address, and with it the token.
	page := func(status int) func() {
		return func() {
			w.Header().Set("Content-Type", "text/html")
			w.WriteHeader(status)
			_, _ = fmt.Fprintf(w, "<html><body>%s %s</body></html>", http.StatusText(status), req.URL.Path)
		}
	}
	s.mu.Lock()
	s.calls[call]++
	var fault sim.Fault
	if i := slices.IndexFunc(s.faults, func(f sim.Fault) bool { return f.Call == call }); i >= 0 {
		fault = s.faults[i]
		s.faults = slices.Delete(s.faults, i, i+1)
	}
	respond := page(http.StatusBadGateway)
	switch fault.Effect {
	case sim.LostRequest:
	case sim.LostAnswer:
		work()
	case sim.Unavailable:
		respond = func() { answer(w, nil, refuse(http.StatusServiceUnavailable, req.URL.Path)) }
	case sim.RateLimited:
		respond = func() { answer(w, nil, tooMany(int(fault.RetryAfter.Seconds()))) }
	case sim.SignInPage:
		respond = page(http.StatusOK)
	default:
		respond = work()
	}
	s.unlock()

	if fault.Effect == sim.Stall {
		select {
		case <-fault.Until:
		case <-req.Context().Done():
		case <-s.closed:
		}
	}
	respond()
}
