package discordsim_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

const (
	waitLimit      = 2 * time.Minute
	withContent    = 37377
	withoutContent = 4609

	quiet    = `"allowed_mentions":{"parse":[]}`
	claimRow = `"components":[{"type":1,"components":[{"type":2,"style":1,"label":"Claim","custom_id":"claim"}]}]`
)

var photo = sim.File{Name: "door.jpg", Type: "image/jpeg", Data: []byte("\xff\xd8\xff a door")}

// fixture plays a bot by hand, in raw JSON.
type fixture struct {
	*discordsim.Server
	t      *testing.T
	ctx    context.Context
	ana    sim.Person
	nonces int
}

func start(t *testing.T, opts discordsim.Options) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	t.Cleanup(cancel)
	s := discordsim.New(t, opts)
	return &fixture{Server: s, t: t, ctx: ctx, ana: s.AddPerson("Ana")}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) await(done func() bool) {
	f.t.Helper()
	f.must(f.Await(f.ctx, done))
}

// violated takes the violations, one of which must hold text.
func (f *fixture) violated(text string) {
	f.t.Helper()
	if all := strings.Join(f.TakeViolations(), "\n"); !strings.Contains(all, text) {
		f.t.Fatalf("no violation holds %q: %q", text, all)
	}
}

// payload has the fields that the tests read, of any answer or event.
type payload struct {
	ID, Token, Content, Nonce string
	Code, Flags               int
	SessionID                 string  `json:"session_id"`
	ChannelID                 string  `json:"channel_id"`
	RetryAfter                float64 `json:"retry_after"`
	Attachments               []struct{ URL string }
	Data                      json.RawMessage
}

type answer struct {
	payload
	t      *testing.T
	status int
	header http.Header
	body   []byte
}

func (a answer) is(status, code int) answer {
	a.t.Helper()
	if a.status != status || a.Code != code {
		a.t.Fatalf("got %d %s, want %d with code %d", a.status, a.body, status, code)
	}
	return a
}

// fetch takes headers as pairs of name and value.
func (f *fixture) fetch(method, url, body string, headers ...string) answer {
	f.t.Helper()
	req, err := http.NewRequestWithContext(f.ctx, method, url, strings.NewReader(body))
	f.must(err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	f.must(err)
	defer resp.Body.Close()
	a := answer{t: f.t, status: resp.StatusCode, header: resp.Header}
	a.body, err = io.ReadAll(resp.Body)
	f.must(err)
	_ = json.Unmarshal(a.body, &a.payload) // not every body is an object
	return a
}

func (f *fixture) call(method, path, body string, headers ...string) answer {
	f.t.Helper()
	usual := []string{"Authorization", "Bot " + f.Token(), "User-Agent", "DiscordBot (test, 1)", "Content-Type", "application/json"}
	return f.fetch(method, f.APIURL()+"/v10"+path, body, append(usual, headers...)...)
}

// wellMade adds to fields what every new message needs. Fields override that.
func (f *fixture) wellMade(fields string) string {
	f.nonces++
	return fmt.Sprintf(`{%s,"nonce":"n%d","enforce_nonce":true,%s}`, quiet, f.nonces, fields)
}

func (f *fixture) post(channel, fields string) answer {
	f.t.Helper()
	return f.call("POST", "/channels/"+channel+"/messages", f.wellMade(fields))
}

func (f *fixture) card(fields string) sim.Message {
	f.t.Helper()
	f.post(f.Channel(), fields).is(200, 0)
	all := f.Messages(f.Channel())
	return all[len(all)-1]
}

func pathOf(m sim.Message) string { return "/channels/" + m.Channel + "/messages/" + m.ID }

func (f *fixture) openThread(m sim.Message) answer {
	f.t.Helper()
	return f.call("POST", pathOf(m)+"/threads", `{"name":"Door"}`)
}

func (f *fixture) history(channel, query string) []payload {
	f.t.Helper()
	var page []payload
	f.must(json.Unmarshal(f.call("GET", "/channels/"+channel+"/messages?"+query, "").is(200, 0).body, &page))
	return page
}

type socket struct {
	*fixture
	ws      *websocket.Conn
	seq     int
	session string
}

type frame struct {
	Op, S int
	T     string
	D     json.RawMessage
}

func (f *fixture) dial() *socket {
	f.t.Helper()
	var gateway struct{ URL string }
	f.must(json.Unmarshal(f.call("GET", "/gateway", "").body, &gateway))
	ws, resp, err := new(websocket.Dialer).DialContext(f.ctx, gateway.URL+"/?v=10&encoding=json", nil)
	f.must(err)
	resp.Body.Close()
	f.t.Cleanup(func() { ws.Close() })
	f.must(ws.SetReadDeadline(time.Now().Add(waitLimit)))
	s := &socket{fixture: f, ws: ws}
	equal(f.t, s.next().Op, 10)
	return s
}

func (f *fixture) identify(intents int) string {
	return fmt.Sprintf(`{"op":2,"d":{"token":%q,"intents":%d,"properties":{"os":"test"}}}`, f.Token(), intents)
}

func (f *fixture) connect(intents int) *socket {
	f.t.Helper()
	s := f.dial()
	s.send(f.identify(intents))
	s.session = s.event("READY").SessionID
	s.event("GUILD_CREATE")
	return s
}

func (s *socket) resumed() *socket {
	s.t.Helper()
	again := s.dial()
	again.send(fmt.Sprintf(`{"op":6,"d":{"token":%q,"session_id":%q,"seq":%d}}`, s.Token(), s.session, s.seq))
	return again
}

func (s *socket) send(text string) {
	s.t.Helper()
	s.must(s.ws.WriteMessage(websocket.TextMessage, []byte(text)))
}

func (s *socket) next() frame {
	s.t.Helper()
	var f frame
	s.must(s.ws.ReadJSON(&f))
	s.seq = max(s.seq, f.S)
	return f
}

// event skips frames up to the next event of this name.
func (s *socket) event(name string) payload {
	s.t.Helper()
	for {
		if f := s.next(); f.T == name {
			var p payload
			s.must(json.Unmarshal(f.D, &p))
			return p
		}
	}
}

func (s *socket) closesWith(code int) {
	s.t.Helper()
	var err error
	for err == nil {
		_, _, err = s.ws.ReadMessage()
	}
	if !websocket.IsCloseError(err, code) {
		s.t.Fatalf("got %v, want close %d", err, code)
	}
}
