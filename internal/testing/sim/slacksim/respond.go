package slacksim

import (
	"io"
	"net/http"
	"net/url"
	"time"
)

const (
	responseURLUses = 5
	responseURLLife = 30 * time.Minute
)

// responder is what stands behind a response_url.
type responder struct {
	user    string
	channel *channel
	// source is the message that was clicked; nil for a command.
	source *message
	issued time.Time
	uses   int
}

func (s *Server) responseURL(r *responder) string {
	id := s.newID("")
	r.issued = s.opts.Clock.Now()
	s.responders[id] = r
	return s.web.URL + "/respond/" + id
}

func (s *Server) serveResponseURL(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return // The caller died in mid-request.
	}
	s.mu.Lock()
	defer s.unlock()
	var bad *refusal
	status := http.StatusNotFound
	switch r := s.responders[req.PathValue("id")]; {
	case r == nil:
		bad = malformed("invalid_url", "there is no such URL")
	case s.opts.Clock.Since(r.issued) > responseURLLife:
		bad = malformed("expired_url", "it works for %s", responseURLLife)
	case r.uses >= responseURLUses:
		bad = malformed("used_url", "it works %d times", responseURLUses)
	default:
		r.uses++
		bad, status = s.respond(r, body), http.StatusBadRequest
	}
	if bad != nil {
		w.WriteHeader(status)
	}
	s.writeAnswer(w, "response_url", nil, bad)
}

// respond shows a message that came to a response_url or in a command's acknowledgement.
func (s *Server) respond(r *responder, payload []byte) *refusal {
	a := args{url.Values{}}
	if bad := a.addJSON(payload); bad != nil {
		return bad
	}
	if r.source != nil && a.flag("delete_original") {
		s.remove(r.source)
		return nil
	}
	body, bad := s.parseContent(a)
	switch {
	case bad != nil:
		return bad
	case r.source == nil || !a.flag("replace_original"):
		return s.respondAnew(r, a, body)
	case r.source.ephemeral:
		s.write(r.source, body)
		r.source.edits++
	default:
		s.edit(r.source, body)
	}
	return nil
}

func (s *Server) respondAnew(r *responder, a args, body content) *refusal {
	threadTS := s.threadRoot(r.channel, a.Get("thread_ts"))
	m := s.newMessage(r.channel, s.user(s.botUser), threadTS, body)
	if a.Get("response_type") == "in_channel" {
		s.post(m)
	} else {
		s.showPrivately(r.user, m)
	}
	return nil
}
