package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"

	"messrelay/internal/testing/sim"
)

// publicSite is a public_url that only a stranger's client can find.
const publicSite = "http://relay.test"

// stranger is a browser without scripts. It follows redirects to loopback and to publicSite alone.
type stranger struct {
	*world
	client *http.Client
	// daemons take its requests to publicSite in turn.
	daemons []*world
	// tamper, if set, changes each address that it is redirected to.
	tamper func(*url.URL)
	// at is where it last ended up, or was told to go.
	at string
}

func (w *world) stranger(others ...*world) *stranger {
	s := &stranger{world: w, daemons: append(others, w)}
	jar, _ := cookiejar.New(nil)
	s.client = &http.Client{Transport: s, Jar: jar, CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if s.tamper != nil {
			s.tamper(next.URL)
		}
		if s.at = next.URL.String(); !strings.HasPrefix(s.at, publicSite+"/") && next.URL.Hostname() != "127.0.0.1" {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	return s
}

func (s *stranger) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if r.Close = true; "http://"+r.URL.Host == publicSite {
		s.daemons = append(s.daemons[1:], s.daemons[0])
		r.Host, r.URL.Host = r.URL.Host, strings.TrimPrefix(s.daemons[0].daemon().URL, "http://")
	}
	return http.DefaultTransport.RoundTrip(r)
}

func (s *stranger) read(resp *http.Response, err error) response {
	s.t.Helper()
	s.must(err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	s.must(err)
	return response{s.t, resp.StatusCode, resp.Header, string(body)}
}

func (s *stranger) visit(path string) response {
	s.t.Helper()
	s.at = publicSite + strings.TrimPrefix(path, publicSite)
	return s.read(s.client.Get(s.at))
}

var signInLink = regexp.MustCompile(`http\S+/signin/\S+#[\w.-]+`)

// useLink signs in with the link in one of the bot's answers.
func (s *stranger) useLink(answer string) response {
	s.t.Helper()
	return s.read(s.client.PostForm(publicSite+"/signin", url.Values{"link": {signInLink.FindString(answer)}}))
}

// submit sends a form of a page.
func (s *stranger) submit(page, action string, form url.Values) response {
	s.t.Helper()
	form.Set("token", s.visit(page).input("token"))
	return s.read(s.client.PostForm(publicSite+action, form))
}

// types runs a command, and returns the private answer with its links.
func (r *room) types(who sim.Person, channel, command string) string {
	r.t.Helper()
	r.await("the bot is connected", r.chat.Connected)
	before := len(r.chat.Private(who))
	r.must(r.chat.Command(r.ctx, who, channel, command))
	return r.answerTo(who, before)
}

func (r *room) answerTo(who sim.Person, before int) string {
	r.t.Helper()
	r.await(who.Name+" is answered", func() bool { return len(r.chat.Private(who)) > before })
	answer := r.chat.Private(who)[before]
	return strings.Join(append([]string{answer.Text}, answer.HiddenLinks...), " ")
}

func (w *world) awaitSuspended(tenant string, want bool) {
	w.t.Helper()
	w.eventually(fmt.Sprintf("%s is suspended: %t", tenant, want), func() bool {
		for line := range strings.Lines(w.succeeds("tenant", "list")) {
			if strings.HasPrefix(line, tenant+" ") {
				return strings.Contains(line, "suspended") == want
			}
		}
		return false
	})
}
