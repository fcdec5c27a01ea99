package githubsim

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Effect is how a call goes wrong.
type Effect int

// The effects.
const (
	// ServerError answers 502 and does nothing.
	ServerError Effect = iota
	// LandThenFail does the work, and then answers 502.
	LandThenFail
	// LandThenHangUp does the work, and then closes the connection.
	LandThenHangUp
	// PrimaryLimit says that the quota is spent until RetryAfter has passed.
	PrimaryLimit
	// SecondaryLimit refuses with RetryAfter as a header, or for zero without one.
	SecondaryLimit
	// Contended answers as if another push held the branch: 422, or 409 by Status.
	Contended
	// RedirectElsewhere points to another host.
	RedirectElsewhere
	// Stall holds the call back until Until is closed.
	Stall
)

// Fault makes the next Times calls of one kind go wrong. Zero Times means once,
// and an empty Call any kind.
type Fault struct {
	Call   Call
	Effect Effect
	Times  int
	// Status replaces the effect's usual one, such as 429 for a limit's 403.
	Status     int
	RetryAfter time.Duration
	Until      <-chan struct{}
}

// Inject queues a fault.
func (s *Server) Inject(f Fault) { s.set(func() { s.faults = append(s.faults, f) }) }

func (s *Server) takeFault(call Call) *Fault {
	i := slices.IndexFunc(s.faults, func(f Fault) bool { return f.Call == "" || f.Call == call })
	if i < 0 {
		return nil
	}
	fault := s.faults[i]
	if s.faults[i].Times--; s.faults[i].Times <= 0 {
		s.faults = slices.Delete(s.faults, i, i+1)
	}
	return &fault
}

// Access is what the token may do.
type Access int

// The kinds of access.
const (
	ReadWrite Access = iota
	// ReadOnly refuses writes with 403.
	ReadOnly
	// NoAccess answers 404, as if there were no repository.
	NoAccess
	// Revoked answers 401.
	Revoked
)

// SetAccess changes what the token may do.
func (s *Server) SetAccess(a Access) { s.set(func() { s.access = a }) }

// SetProtected makes a ruleset refuse clients' pushes to the default branch, or lifts it.
func (s *Server) SetProtected(on bool) { s.set(func() { s.protected = on }) }

// SetOffline makes every request lose its connection, unheard and uncounted.
func (s *Server) SetOffline(on bool) { s.set(func() { s.offline = on }) }

// ShowStaleHead makes the next reads of the default branch name an older commit.
func (s *Server) ShowStaleHead(sha string, reads int) {
	s.set(func() { s.staleHead, s.staleReads = sha, reads })
}

// RenameRepo makes the name Repo answer with redirects: 301 for reads, 307 for writes.
func (s *Server) RenameRepo() { s.set(func() { s.renamed = true }) }

// RenameBranch gives the default branch another name.
func (s *Server) RenameBranch(name string) {
	s.set(func() {
		if sha, ok := s.refs[s.branch]; ok {
			delete(s.refs, s.branch)
			s.refs[name] = sha
		}
		s.branch = name
	})
}

// SetDefaultBranch makes a new branch at a commit the default. The old one stays.
func (s *Server) SetDefaultBranch(name, sha string) {
	s.set(func() { s.branch, s.refs[name] = name, sha })
}

// SetPublic changes who can read the repository.
func (s *Server) SetPublic(on bool) { s.set(func() { s.opts.Public = on }) }

// BlockSecret makes push protection refuse content that holds a text. GitHub's manual
// gives the status as 409, and its OpenAPI description as 422 for a blob.
func (s *Server) BlockSecret(text string, status int) {
	s.set(func() {
		if s.secrets == nil {
			s.secrets = map[string]int{}
		}
		s.secrets[text] = status
	})
}

// scanForSecrets returns the refusal of push protection, which names no file.
func (s *Server) scanForSecrets(content string) (_ answer, blocked bool) {
	for text, status := range s.secrets {
		if strings.Contains(content, text) {
			return refuse(status, "Repository rule violations found\n\nSecret detected in content\n\n"), true
		}
	}
	return answer{}, false
}

// quota is the state of the rate limits.
type quota struct {
	used   int
	reset  time.Time
	writes []time.Time
}

// overLimit returns the refusal for a call above a rate limit, if it is one.
func (s *Server) overLimit(write bool) (answer, bool) {
	now, q := s.opts.Clock.Now(), &s.quota
	if !now.Before(q.reset) {
		q.used, q.reset = 0, now.Add(time.Hour).Truncate(time.Second)
	}
	if q.used >= s.opts.CallsPerHour {
		return s.primaryLimit(http.StatusForbidden, q.reset), true
	}
	if !write {
		return answer{}, false
	}
	for window, most := range map[time.Duration]int{time.Minute: s.opts.WritesPerMinute, time.Hour: s.opts.WritesPerHour} {
		if n := len(q.writes); n >= most && now.Sub(q.writes[n-most]) < window {
			return s.secondaryLimit(http.StatusForbidden, q.writes[n-most].Add(window).Sub(now)), true
		}
	}
	q.writes = append(q.writes, now)
	return answer{}, false
}

func (s *Server) primaryLimit(status int, reset time.Time) answer {
	s.counts.RateLimited++
	return refuse(status, "API rate limit exceeded for user ID 1.").
		with("X-RateLimit-Remaining", "0").with("X-RateLimit-Reset", strconv.FormatInt(reset.Unix(), 10))
}

func (s *Server) secondaryLimit(status int, wait time.Duration) answer {
	s.counts.RateLimited++
	a := answer{status: status, body: problem{
		"You have exceeded a secondary rate limit. Please wait a few minutes before you try again.",
		docsURL + "/overview/rate-limits-for-the-rest-api#about-secondary-rate-limits",
	}}
	if wait > 0 {
		a = a.with("Retry-After", strconv.Itoa(int((wait+time.Second-1)/time.Second)))
	}
	return a
}

// spoil answers a call as a fault says. work does what the call asks for.
func (s *Server) spoil(f *Fault, r *http.Request, work func() answer) answer {
	switch f.Effect {
	case Stall:
		return work()
	case PrimaryLimit:
		return s.primaryLimit(cmp.Or(f.Status, http.StatusForbidden), s.opts.Clock.Now().Add(f.RetryAfter))
	case SecondaryLimit:
		return s.secondaryLimit(cmp.Or(f.Status, http.StatusForbidden), f.RetryAfter)
	case Contended:
		return refuse(cmp.Or(f.Status, http.StatusUnprocessableEntity), "Reference cannot be updated")
	case RedirectElsewhere:
		return refuse(cmp.Or(f.Status, http.StatusTemporaryRedirect), "Moved").with("Location", s.elsewhere.URL+r.URL.RequestURI())
	case LandThenHangUp:
		work()
		return hangUp
	case LandThenFail:
		work()
	}
	return refuse(cmp.Or(f.Status, http.StatusBadGateway), "Server Error")
}
