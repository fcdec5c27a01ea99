package inbox

import (
	"bytes"
	"context"
	"html"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
	"messrelay/store/bolt"
)

const lanIP = "127.0.0.2"

// rig is an inbox on a real relay and store, with the tenants home and lab.
type rig struct {
	t     *testing.T
	dir   string
	url   string
	clock *clockwork.FakeClock
	db    store.Store
	relay *relay.Relay
	inbox atomic.Pointer[Inbox]
	stop  func()

	publicURL string
}

func newRig(t *testing.T) *rig { return newPublicRig(t, "") }

func newPublicRig(t *testing.T, publicURL string) *rig {
	t.Parallel()
	return openRig(t, publicURL)
}

func openRig(t *testing.T, publicURL string) *rig {
	s := &rig{t: t, dir: t.TempDir(), publicURL: publicURL, clock: clockwork.NewFakeClockAt(time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC))}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.inbox.Load().ServeHTTP(w, r) }))
	s.url = server.URL
	s.start()
	t.Cleanup(func() {
		s.stop()
		server.Close()
	})
	return s
}

func (s *rig) start() {
	db, err := bolt.Open(bolt.Options{Dir: s.dir})
	s.must(err)
	tenant := config.Tenant{Zone: time.UTC, Limits: config.Limits{Attachment: 1 << 20, Storage: 1 << 30, OpenThreads: 100, ReadsPerMinute: 100}}
	tenant.Approval.Hold = []config.Match{{Capabilities: []string{"money"}}}
	cfg := config.Config{PublicURL: s.publicURL, Tenants: map[string]config.Tenant{"home": tenant, "lab": tenant}}
	r := relay.New(relay.Options{Store: db, Clock: s.clock})
	s.must(r.Configure(relay.Setup{Tenants: cfg.Tenants}))
	in := New(Options{
		As: func(c auth.Principal) Exchange { return r.As(c) }, Auth: r.Auth, PublicURL: func() string { return cfg.PublicURL }, LocalURL: s.url,
		LANAddress: func() (netip.Addr, error) { return netip.ParseAddr(lanIP) },
		NewServer:  func(h http.Handler) *http.Server { return &http.Server{Handler: h} },
		Clock:      s.clock, Log: slog.New(slog.DiscardHandler),
	})
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		in.Run(ctx)
	}()
	s.db, s.relay = db, r
	s.inbox.Store(in)
	s.stop = func() {
		cancel()
		<-ended
		r.Close()
		s.must(db.Close())
	}
}

func (s *rig) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *rig) agent() *relay.Session {
	return s.relay.As(auth.Principal{Tenant: "home", Actor: mess.Actor{ID: "house"}, Role: mess.AgentRole, Door: "mcp"})
}

// ask makes a request of these YAML fields, and returns its page's path.
func (s *rig) ask(fields string) string {
	s.t.Helper()
	receipt, err := ops.Send.Call(s.t.Context(), s.agent(), requests.Sending{Text: "- request: {" + fields + "}"})
	s.must(err)
	return requestPath(string(receipt.Threads[0].Thread.Ref))
}

func (s *rig) thread(path string) mess.Thread {
	s.t.Helper()
	view, err := ops.Get.Call(s.t.Context(), s.agent(), requests.Lookup{Ref: strings.TrimPrefix(path, "/requests/")})
	s.must(err)
	return view.Thread
}

func (s *rig) link(tenant store.Tenant, name string, wanted auth.SignIn) string {
	s.t.Helper()
	link, err := s.inbox.Load().Link(s.t.Context(), auth.Principal{Tenant: tenant, Actor: mess.Actor{ID: name}, Role: mess.AdminRole}, wanted)
	s.must(err)
	return link.URL
}

// person is a browser without the script.
type person struct {
	*rig
	base   string
	client *http.Client
}

func (s *rig) stranger() *person {
	jar, err := cookiejar.New(nil)
	s.must(err)
	return &person{s, s.url, &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}}
}

func (s *rig) signedIn(name string) *person {
	s.t.Helper()
	p := s.stranger()
	p.use(s.link("home", name, auth.SignIn{})).is(http.StatusOK)
	return p
}

func (p *person) use(link string) page {
	p.t.Helper()
	return p.post("/signin", url.Values{"link": {link}})
}

func (p *person) post(path string, form url.Values, headers ...string) page {
	p.t.Helper()
	return p.do(http.MethodPost, path, strings.NewReader(form.Encode()), append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

func (p *person) get(path string, headers ...string) page {
	p.t.Helper()
	return p.do(http.MethodGet, path, nil, headers...)
}

func (p *person) do(method, path string, body io.Reader, headers ...string) page {
	p.t.Helper()
	req, err := http.NewRequestWithContext(p.t.Context(), method, p.base+strings.TrimPrefix(path, p.base), body)
	p.must(err)
	for ; len(headers) > 0; headers = headers[2:] {
		req.Header.Set(headers[0], headers[1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := p.client.Do(req)
	p.must(err)
	defer resp.Body.Close()
	content, err := io.ReadAll(resp.Body)
	p.must(err)
	return page{p, resp.StatusCode, resp.Header, resp.Request.URL, string(content)}
}

type page struct {
	by     *person
	status int
	header http.Header
	url    *url.URL
	body   string
}

func (p page) is(status int) page {
	p.by.t.Helper()
	if p.status != status {
		p.by.t.Fatalf("%s gave status %d, want %d:\n%.2000s", p.url, p.status, status, p.body)
	}
	return p
}

func (p page) has(parts ...string) page {
	p.by.t.Helper()
	for _, part := range parts {
		if !strings.Contains(html.UnescapeString(p.body), part) {
			p.by.t.Fatalf("%s lacks %q:\n%s", p.url, part, p.body)
		}
	}
	return p
}

func (p page) lacks(parts ...string) page {
	p.by.t.Helper()
	for _, part := range parts {
		if strings.Contains(p.body, part) {
			p.by.t.Fatalf("%s has %q:\n%s", p.url, part, p.body)
		}
	}
	return p
}

// find returns the group of a pattern's first match.
func (p page) find(pattern string) string {
	p.by.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.body)
	if match == nil {
		p.by.t.Fatalf("%s lacks %s:\n%s", p.url, pattern, p.body)
	}
	return html.UnescapeString(match[1])
}

func (p page) token() string { return p.find(`name="token" value="(\w+)"`) }

// part is a field of a form, or with a file name a file.
type part struct{ name, file, value string }

func words(text string) part { return part{name: "text", value: text} }

func upload(name string, content []byte) part { return part{"file", name, string(content)} }

// press does what the button with a label does, and sends the form that it opens.
func (p page) press(label string, parts ...part) page {
	p.by.t.Helper()
	target := p.find(`(?:formaction|href)="([^"]+)"[^>]*>` + regexp.QuoteMeta(html.EscapeString(label)) + `</(?:button|a)>`)
	if strings.Contains(target, "form=") {
		p = p.by.get(target)
		target = p.find(`(?s)<dialog[^>]* open>.*?action="([^"]+)"`)
	}
	return p.send(target, parts...)
}

func (p page) reply(parts ...part) page {
	p.by.t.Helper()
	return p.send(p.find(`id="form-reply"[^>]* action="([^"]+)"`), parts...)
}

func (p page) send(target string, parts ...part) page {
	p.by.t.Helper()
	stamp := []part{{name: "token", value: p.token()}, {name: "key", value: p.find(`name="key" value="(\w+)"`)}}
	body, kind := encode(append(stamp, parts...)...)
	return p.by.do(http.MethodPost, target, body, "Content-Type", kind, "Origin", p.by.base)
}

func encode(parts ...part) (body *bytes.Buffer, contentType string) {
	body = new(bytes.Buffer)
	form := multipart.NewWriter(body)
	for _, p := range parts {
		if p.name == "file" {
			w, _ := form.CreateFormFile(p.name, p.file)
			_, _ = io.WriteString(w, p.value)
		} else {
			_ = form.WriteField(p.name, p.value)
		}
	}
	_ = form.Close()
	return body, form.FormDataContentType()
}
