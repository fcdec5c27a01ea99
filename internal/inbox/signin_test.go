package inbox

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"messrelay/mess"
	"messrelay/relay/auth"
)

func TestALinkWorksOnceAndOnlyByPost(t *testing.T) {
	s := newRig(t)
	path := s.ask("intent: Check the mailbox")
	link := s.link("home", "ana", auth.SignIn{Ref: string(s.thread(path).Ref)})
	_, token, _ := strings.Cut(link, "#")

	preview := s.stranger()
	preview.get(link).is(http.StatusOK).has("ana").lacks(token, "mailbox")
	preview.get("/signin?link=" + token).is(http.StatusNotFound)
	preview.use(strings.TrimSuffix(link, "#"+token)).is(http.StatusUnauthorized)
	preview.use(auth.Digest(token)).is(http.StatusUnauthorized)
	preview.get("/").is(http.StatusUnauthorized).has("mess-relay open")

	ana := s.stranger()
	form := url.Values{"link": {" " + link + "\n"}, "ref": {ana.get(link).find(`name="ref" value="([^"]*)"`)}}
	if at := ana.post("/signin", form).has("Check the mailbox").url; at.Path != path {
		t.Errorf("the link led to %s", at)
	}
	preview.use(link).is(http.StatusUnauthorized).has("has been used")
	preview.get(link).is(http.StatusUnauthorized).has("has been used")
	ana.get(link).has("Check the mailbox")
}

func TestOneOfManyRacersGetsTheLink(t *testing.T) {
	s := newRig(t)
	link := s.link("home", "ana", auth.SignIn{})
	var racers sync.WaitGroup
	var winners atomic.Int32
	for range 8 {
		racers.Go(func() {
			if s.stranger().use(link).status == http.StatusOK {
				winners.Add(1)
			}
		})
	}
	racers.Wait()
	if winners.Load() != 1 {
		t.Errorf("%d browsers signed in", winners.Load())
	}
}

func TestSignInsExpireAndAreForgotten(t *testing.T) {
	s := newRig(t)
	ana, link := s.signedIn("ana"), s.link("home", "bo", auth.SignIn{})
	s.clock.Advance(time.Hour)
	s.stranger().use(link).is(http.StatusUnauthorized)
	s.clock.Advance(29 * 24 * time.Hour)
	ana.get("/").is(http.StatusOK)
	s.clock.Advance(24 * time.Hour)
	ana.get("/").is(http.StatusUnauthorized)

	s.link("home", "ana", auth.SignIn{})
	if kept, err := s.db.State(t.Context(), "home", "inbox/"); err != nil || len(kept) != 1 {
		t.Errorf("%d passes are kept (%v), want only the new link", len(kept), err)
	}
}

func (p *person) cookies() []*http.Cookie {
	base, err := url.Parse(p.base)
	p.must(err)
	return p.client.Jar.Cookies(base)
}

func TestSignInsSurviveARestartAndAreStoredHashed(t *testing.T) {
	s := newRig(t)
	ana, link := s.signedIn("ana"), s.link("home", "bo", auth.SignIn{})
	s.stop()
	files, err := filepath.Glob(filepath.Join(s.dir, "*.*"))
	s.must(err)
	var stored string
	for _, name := range files {
		content, _ := os.ReadFile(name)
		stored += string(content)
	}
	s.start()

	_, linkSecret, _ := strings.Cut(link, "#")
	linkSecret = strings.TrimSuffix(linkSecret, ".home")
	sessionSecret, _, _ := strings.Cut(ana.cookies()[0].Value, ".")
	for _, secret := range []string{linkSecret, sessionSecret} {
		if strings.Contains(stored, secret) || !strings.Contains(stored, auth.Digest(secret)) {
			t.Errorf("%v hold a secret, or not its hash", files)
		}
	}
	ana.get("/").is(http.StatusOK)
	s.stranger().use(link).has("bo")
}

func TestSigningOut(t *testing.T) {
	s := newRig(t)
	laptop, phone, tablet, bo := s.signedIn("ana"), s.signedIn("ana"), s.signedIn("ana"), s.signedIn("bo")
	unused, stolen := s.link("home", "ana", auth.SignIn{}), laptop.cookies()[0].String()

	laptop.post("/signout", url.Values{"token": {phone.get("/").token()}}).is(http.StatusForbidden)
	laptop.post("/signout", url.Values{"token": {laptop.get("/").token()}}).has("You are signed out")
	s.stranger().get("/", "Cookie", stolen).is(http.StatusUnauthorized)

	phone.post("/signout", url.Values{"token": {phone.get("/").token()}, "everywhere": {"yes"}})
	tablet.get("/").is(http.StatusUnauthorized)
	tablet.use(unused).is(http.StatusUnauthorized)
	bo.get("/").is(http.StatusOK)
}

func TestASignInOpensOneTenant(t *testing.T) {
	s := newRig(t)
	path, p := s.ask("intent: Feed the cat"), s.signedIn("ana")
	earlier := p.cookies()[0].String()
	link := s.link("lab", "ana", auth.SignIn{})
	p.get(link).has("Welcome")
	p.use(link).has("ana · lab").lacks("Feed the cat")
	p.get(path).is(http.StatusNotFound)
	p.get(path + "?tenant=home").is(http.StatusUnauthorized).has("for another tenant")
	p.get("/?tenant=lab").is(http.StatusOK)
	used := s.link("home", "ana", auth.SignIn{Ref: string(s.thread(path).Ref)})
	s.stranger().use(used)
	p.get(used).is(http.StatusUnauthorized).has("has been used")
	if at := s.stranger().post("/signin", url.Values{"link": {s.link("lab", "bo", auth.SignIn{})}, "ref": {"2026-03-01-001"}, "tenant": {"home"}}).url; at.Path != "/" {
		t.Errorf("a link to lab, pasted on the way to a request of home, led to %s", at)
	}
	for _, cookie := range []string{earlier, strings.Replace(p.cookies()[0].String(), ".lab", ".home", 1)} {
		s.stranger().get("/", "Cookie", cookie).is(http.StatusUnauthorized)
	}
}

func TestTwoDaemonsOnOneHostKeepTheirCookiesApart(t *testing.T) {
	first, second := newRig(t), openRig(t, "")
	there := first.signedIn("ana")
	here := &person{second, second.url, there.client}
	here.use(second.link("home", "bo", auth.SignIn{}))
	there.get("/").is(http.StatusOK).has("<bdi>ana")
	here.get("/").is(http.StatusOK).has("<bdi>bo")
}

func TestEveryRouteIsGuarded(t *testing.T) {
	s := newRig(t)
	ana, path := s.signedIn("ana"), s.ask("intent: Feed the cat")
	shown := ana.get(path).reply(upload("cat.png", picture(4, 3)))
	before, name := s.thread(path), s.thread(path).Attachments[0].Name

	for _, route := range []string{"/", "/events", path, path + "/files/" + name, path + "/media/" + name} {
		s.stranger().get(route).is(http.StatusUnauthorized).lacks("Feed the cat")
		ana.get(route, "Host", "rebound.example").is(http.StatusMisdirectedRequest)
	}
	ana.get(path + "/done").is(http.StatusNotFound)
	ana.get("/signout").is(http.StatusNotFound)

	done := func(p *person, token string, headers ...string) page {
		body, kind := encode(part{name: "token", value: token}, upload("more.txt", []byte("more")))
		return p.do(http.MethodPost, path+"/done", body, append(headers, "Content-Type", kind)...)
	}
	usage, err := s.db.Usage(t.Context(), "home")
	s.must(err)
	done(s.stranger(), shown.token()).is(http.StatusUnauthorized)
	done(ana, "").is(http.StatusForbidden)
	done(ana, shown.token(), personHeader, s.signedIn("bo").get("/").find(`data-person="(\w+)"`)).is(http.StatusUnauthorized)
	ana.post("/away", url.Values{"away": {"yes"}}).is(http.StatusForbidden)
	done(ana, s.signedIn("ana").get("/").token()).is(http.StatusForbidden)
	for _, origin := range []string{"https://evil.example", "null", "http://127.0.0.1:1"} {
		done(ana, shown.token(), "Origin", origin).is(http.StatusForbidden)
		s.stranger().post("/signin", url.Values{"link": {s.link("home", "eve", auth.SignIn{})}}, "Origin", origin).is(http.StatusForbidden)
	}
	done(ana, shown.token(), "Sec-Fetch-Site", "same-site").is(http.StatusForbidden)
	if now, _ := s.db.Usage(t.Context(), "home"); now != usage || len(s.thread(path).Messages) != len(before.Messages) {
		t.Error("a refused form stored something")
	}
	done(ana, shown.token(), "Sec-Fetch-Site", "same-origin").has("Done by ana")

	policy := shown.header.Get("Content-Security-Policy")
	if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the content policy is %q", policy)
	}
}

func TestBehindAProxy(t *testing.T) {
	s := newPublicRig(t, "https://Mess.example.org:443")
	const host, origin = "mess.example.org", "https://mess.example.org"
	for _, c := range []struct {
		host, origin string
		status       int
	}{
		{host, origin, http.StatusSeeOther},
		{"127.0.0.1:6377", origin, http.StatusSeeOther},
		{host, "http://" + host, http.StatusForbidden},
		{host + ".evil.example", origin, http.StatusMisdirectedRequest},
	} {
		link, p := s.link("home", "ana", auth.SignIn{}), s.stranger()
		if !strings.HasPrefix(link, origin+"/signin/") {
			t.Fatalf("the link is %s", link)
		}
		p.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		cookie := p.post("/signin", url.Values{"link": {link}}, "Host", c.host, "Origin", c.origin).is(c.status).header.Get("Set-Cookie")
		if c.status == http.StatusSeeOther && !strings.HasSuffix(cookie, "HttpOnly; Secure; SameSite=Lax") {
			t.Errorf("the cookie is %s", cookie)
		}
	}
}

func TestOnlyASessionFromBeforeTheHostPrefixNeedsNone(t *testing.T) {
	const host = "mess.example.org"
	s := newPublicRig(t, "https://"+host)
	plain := "mess_session_" + s.db.ID() + "="
	earlier, err := s.relay.Auth.StartSession(t.Context(), auth.Pass{Tenant: "home", Actor: mess.Actor{ID: "ana"}}, time.Hour)
	s.must(err)
	s.stranger().get("/", "Host", host, "Cookie", plain+earlier.Reveal()).is(http.StatusOK)

	value := s.signedIn("ben").cookies()[0].Value
	s.stranger().get("/", "Host", host, "Cookie", plain+value).is(http.StatusUnauthorized)
	s.stranger().get("/", "Host", host, "Cookie", hostPrefix+plain+value).is(http.StatusOK)
}

func TestACookieSetOverTLSIsSecure(t *testing.T) {
	s := newRig(t)
	server := httptest.NewTLSServer(s.inbox.Load())
	defer server.Close()
	p := &person{s, server.URL, server.Client()}
	p.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if cookie := p.use(s.link("home", "ana", auth.SignIn{})).is(http.StatusSeeOther).header.Get("Set-Cookie"); !strings.Contains(cookie, "; Secure") {
		t.Errorf("the cookie is %s", cookie)
	}
}

func TestLinksThatCannotBeMade(t *testing.T) {
	s := newPublicRig(t, "https://example.org/mess")
	for wanted, why := range map[auth.SignIn]string{
		{}:                                "remove that path",
		{Ref: "2026-03-01-007"}:           "2026-03-01-007",
		{LAN: true, LANAddress: "my-mac"}: "not a private IP address",
	} {
		_, err := s.inbox.Load().Link(t.Context(), auth.Principal{Tenant: "home"}, wanted)
		if mess.CodeOf(err) == "" || !strings.Contains(err.Error(), why) {
			t.Errorf("%+v gave %v, want a refusal with %q", wanted, err, why)
		}
	}
}
