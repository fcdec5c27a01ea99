package discordsim

import (
	"net/http"
	"slices"
	"time"

	"messrelay/internal/testing/sim"
)

type fault struct {
	sim.Fault
	// html makes a rate limit come from the proxy in front of Discord.
	html bool
}

// Inject implements sim.Chat.
func (s *Server) Inject(f sim.Fault) {
	defer s.write()()
	s.faults = append(s.faults, fault{Fault: f})
}

// InjectHTMLRateLimit answers the next call of one kind with a 429 whose body is
// a web page, so that only its Retry-After header says how long to wait.
func (s *Server) InjectHTMLRateLimit(call sim.Call, retryAfter time.Duration) {
	defer s.write()()
	s.faults = append(s.faults, fault{sim.Fault{Call: call, Effect: sim.RateLimited, RetryAfter: retryAfter}, true})
}

// Calls implements sim.Chat. ReadBack counts pages of history, not single messages.
func (s *Server) Calls(call sim.Call) int {
	defer s.read()()
	return s.calls[call]
}

// RevokeToken makes the REST API answer 401 and the gateway close with 4004.
func (s *Server) RevokeToken() {
	defer s.write()()
	s.revokeToken()
}

func (s *Server) revokeToken() {
	s.revoked = true
	for c := range s.gateway.conns {
		s.closeConn(c, closeBadToken)
	}
	clear(s.gateway.sessions)
}

// WithdrawMessageContent turns the intent off, which closes the gateway with 4014.
func (s *Server) WithdrawMessageContent() {
	defer s.write()()
	s.opts.NoMessageContent = true
	for c := range s.gateway.conns {
		s.closeConn(c, closeDisallowedIntents)
	}
}

// RestoreToken undoes RevokeToken, and forgives the bot for connecting again.
func (s *Server) RestoreToken() {
	defer s.write()()
	s.revoked = false
	clear(s.gateway.banned)
}

func (s *Server) kindOf(r *request) sim.Call {
	if r.route.call != sim.PostCard {
		return r.route.call
	}
	var body struct {
		Reference *reference `json:"message_reference"`
	}
	isReply := r.decode(&body) == nil && body.Reference != nil
	if c := s.channels[r.PathValue("channel_id")]; isReply || c != nil && c.Thread != nil {
		return sim.PostReply
	}
	return sim.PostCard
}

func (s *Server) takeFault(call sim.Call) fault {
	i := slices.IndexFunc(s.faults, func(f fault) bool { return f.Call == call })
	if i < 0 {
		return fault{}
	}
	f := s.faults[i]
	if s.faults[i].Times--; f.Times <= 1 {
		s.faults = slices.Delete(s.faults, i, i+1)
	}
	return f
}

// withFault counts a call and does its work, unless a fault gets in the way.
func (s *Server) withFault(call sim.Call, work func() response) response {
	s.calls[call]++
	s.calls[sim.AnyCall]++
	switch f := s.takeFault(call); f.Effect {
	case sim.Unavailable:
		return webPage(http.StatusServiceUnavailable, "Service unavailable")
	case sim.LostAnswer:
		work()
		fallthrough
	case sim.LostRequest:
		return webPage(http.StatusBadGateway, "Bad gateway")
	case sim.Rejection:
		return jsonResponse(http.StatusBadRequest, object{"code": 200000, "message": "Message was blocked by automatic moderation"})
	case sim.SignInPage:
		return webPage(http.StatusOK, "Sign in")
	case sim.RateLimited:
		answer := tooManyRequests(f.RetryAfter, "user")
		if f.html {
			page := webPage(http.StatusTooManyRequests, "You are being rate limited")
			page.header.Set("Retry-After", answer.header.Get("Retry-After"))
			return page
		}
		return answer
	case sim.Stall:
		answer := work()
		if answer.hold = f.Until; f.Until == nil {
			answer.hold = s.closing
		}
		return answer
	default:
		return work()
	}
}

func webPage(status int, title string) response {
	page := "<!DOCTYPE html><html><head><title>" + title + "</title></head><body><h1>" + title + "</h1></body></html>"
	return rawResponse(status, "text/html; charset=UTF-8", []byte(page))
}
