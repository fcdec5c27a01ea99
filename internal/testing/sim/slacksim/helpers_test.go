package slacksim_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/jonboulle/clockwork"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
)

const waitLimit = 2 * time.Minute

// world is a workspace on a stopped clock, with one person in it.
type world struct {
	*slacksim.Server
	t     *testing.T
	ctx   context.Context
	clock *clockwork.FakeClock
	ana   sim.Person
}

func newWorld(t *testing.T, opts slacksim.Options) *world {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	t.Cleanup(cancel)
	clock := clockwork.NewFakeClockAt(time.Now())
	opts.Clock, opts.FormWait = clock, max(opts.FormWait, time.Millisecond)
	s := slacksim.New(t, opts)
	return &world{Server: s, t: t, ctx: ctx, clock: clock, ana: s.AddPerson("Ana")}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// doc is JSON of any shape.
type doc struct{ value any }

func parse(data []byte) doc {
	var d doc
	if json.Unmarshal(data, &d.value) != nil {
		d.value = string(data)
	}
	return d
}

// at follows a dotted path of keys and indexes.
func (d doc) at(path string) doc {
	for key := range strings.SplitSeq(path, ".") {
		children := map[string]any{}
		switch v := d.value.(type) {
		case map[string]any:
			children = v
		case []any:
			children["#"] = len(v)
			for i, item := range v {
				children[fmt.Sprint(i)] = item
			}
		}
		d.value = children[key]
	}
	return d
}

func (d doc) text(path string) string {
	if v := d.at(path).value; v != nil {
		return fmt.Sprint(v)
	}
	return ""
}

type answer struct {
	doc
	status int
	header http.Header
}

func (w *world) request(method, address, token, contentType, body string) answer {
	w.t.Helper()
	req, err := http.NewRequestWithContext(w.ctx, method, address, strings.NewReader(body))
	must(w.t, err)
	req.Header.Set("Content-Type", contentType)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	res, err := http.DefaultClient.Do(req)
	must(w.t, err)
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	must(w.t, err)
	return answer{parse(data), res.StatusCode, res.Header}
}

const formType = "application/x-www-form-urlencoded"

// call sends pairs of names and values, for the main channel unless they name another.
func (w *world) call(method string, pairs ...string) answer {
	w.t.Helper()
	form := url.Values{"channel": {w.Channel()}}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return w.request(http.MethodPost, w.APIURL()+method, w.BotToken(), formType, form.Encode())
}

func (w *world) get(address, token string) answer {
	w.t.Helper()
	return w.request(http.MethodGet, address, token, "", "")
}

// violated expects exactly one new violation, which mentions part.
func (w *world) violated(part string) {
	w.t.Helper()
	must(w.t, w.Await(w.ctx, func() bool { return len(w.Violations()) > 0 }))
	if got := w.TakeViolations(); len(got) != 1 || !strings.Contains(got[0], part) {
		w.t.Errorf("violations are %q, want one with %q", got, part)
	}
}

func plain(text string) string  { return fmt.Sprintf(`{"type":"plain_text","text":%q}`, text) }
func mrkdwn(text string) string { return fmt.Sprintf(`{"type":"mrkdwn","text":%q}`, text) }
func section(text string) string {
	return `{"type":"section","text":` + text + `}`
}

func actions(elements string) string { return `{"type":"actions","elements":[` + elements + `]}` }
func button(label, more string) string {
	return `{"type":"button","text":` + plain(label) + more + `}`
}

func rich(leaves string) string {
	return `{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[` + leaves + `]}]}`
}

func (w *world) card(pairs ...string) sim.Message {
	w.t.Helper()
	blocks := "[" + section(plain("Is the door shut?")) + "," + actions(button("Claim", `,"action_id":"claim","value":"r1"`)) + "]"
	equal(w.t, w.call("chat.postMessage", append([]string{"text", "Door", "blocks", blocks}, pairs...)...).text("error"), "")
	all := w.Messages(w.Channel())
	return all[len(all)-1]
}

// socket is a bare Socket Mode client.
type socket struct {
	*websocket.Conn
	t     *testing.T
	first doc
}

func (w *world) socketURL() string {
	return w.request(http.MethodPost, w.APIURL()+"apps.connections.open", w.AppToken(), "", "").text("url")
}

func (w *world) connect() *socket {
	w.t.Helper()
	conn, res, err := websocket.DefaultDialer.Dial(w.socketURL(), http.Header{"Origin": {"https://api.slack.com"}})
	must(w.t, err)
	res.Body.Close()
	w.t.Cleanup(func() { conn.Close() })
	must(w.t, conn.SetReadDeadline(time.Now().Add(waitLimit)))
	k := &socket{Conn: conn, t: w.t}
	k.first = k.read()
	return k
}

func (k *socket) read() doc {
	k.t.Helper()
	_, frame, err := k.ReadMessage()
	must(k.t, err)
	return parse(frame)
}

func (k *socket) ack(envelope doc, payload string) {
	k.t.Helper()
	must(k.t, k.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, `{"envelope_id":%q,"payload":%s}`, envelope.text("envelope_id"), payload)))
}

// next acknowledges the next envelope and returns its payload.
func (k *socket) next() doc {
	k.t.Helper()
	envelope := k.read()
	k.ack(envelope, "null")
	return envelope.at("payload")
}

// meanwhile starts a person's action, so that the test can play the bot.
func meanwhile(act func() (sim.Ack, error)) (wait func() (sim.Ack, error)) {
	var ack sim.Ack
	done := make(chan error, 1)
	go func() {
		var err error
		ack, err = act()
		done <- err
	}()
	return func() (sim.Ack, error) {
		err := <-done
		return ack, err
	}
}

func (w *world) click(on sim.Message, label string) func() (sim.Ack, error) {
	return meanwhile(func() (sim.Ack, error) { return w.Click(w.ctx, w.ana, on, label) })
}

func (w *world) submit(form *sim.Form, text string, files ...sim.File) func() (sim.Ack, error) {
	return meanwhile(func() (sim.Ack, error) { return w.Submit(w.ctx, w.ana, form, text, files...) })
}

func (w *world) command(text string) func() (sim.Ack, error) {
	return meanwhile(func() (sim.Ack, error) { return sim.Ack{}, w.Command(w.ctx, w.ana, w.Channel(), text) })
}

var modal = `{"type":"modal","title":` + plain("Answer") + `,"submit":` + plain("Send") + `,"private_metadata":"r1","blocks":[
	{"type":"input","block_id":"words","label":` + plain("Words") + `,"element":{"type":"plain_text_input","action_id":"in"}},
	{"type":"input","block_id":"files","optional":true,"label":` + plain("Files") + `,"element":{"type":"file_input","action_id":"in","max_files":1}}]}`

// openForm clicks Claim and answers with the modal. It also returns the click's payload.
func (w *world) openForm(k *socket, card sim.Message) (*sim.Form, doc) {
	w.t.Helper()
	wait := w.click(card, "Claim")
	click := k.read()
	equal(w.t, w.call("views.open", "trigger_id", click.text("payload.trigger_id"), "view", modal).text("error"), "")
	k.ack(click, "null")
	ack, err := wait()
	must(w.t, err)
	return ack.Form, click.at("payload")
}

var photo = sim.File{Name: "front door.heic", Type: "image/heic", Data: []byte("pixels")}
