package webhook

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/discord"
	"messrelay/channels/slack"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/mess"
)

const token = "s3cret_path"

type received struct {
	*http.Request
	body []byte
}

type receiver struct {
	t      *testing.T
	server *httptest.Server
	url    string
	got    chan received
	answer func(http.ResponseWriter)
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{t: t, got: make(chan received, 10), answer: func(http.ResponseWriter) {}}
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.got <- received{request, body}
		r.answer(w)
	}))
	t.Cleanup(r.server.Close)
	r.url = r.server.URL + "/base/" + token
	return r
}

func (r *receiver) next() (received, map[string]any) {
	r.t.Helper()
	if len(r.got) == 0 {
		r.t.Fatal("nothing arrived")
	}
	got, fields := <-r.got, map[string]any{}
	if err := json.Unmarshal(got.body, &fields); err != nil {
		r.t.Fatal(err)
	}
	return got, fields
}

func open(t *testing.T, address string, o Options) *Platform {
	t.Helper()
	o.URL = secret.New(address)
	o.Layout = Layout{Limits: discord.Limits(), Body: discord.Driver.Webhook.Body, UserAgent: discord.Driver.Webhook.UserAgent}
	if o.Format == "slack" {
		o.Layout = Layout{Limits: slack.Limits(), Body: slack.WebhookBody}
	}
	p, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

var asked = time.Date(2026, time.March, 14, 16, 0, 0, 0, time.UTC)

const page = "https://mess.example/requests/2026-03-14-001"

func sampleCard(t *testing.T, fields string) channels.Card {
	t.Helper()
	s, err := mess.ParseSubmission("- request: {intent: Look, "+fields+"}", asked, time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	thread := mess.Open("2026-03-14-001", mess.Message{From: mess.Actor{ID: "claude"}, Received: asked, Items: s.Requests[0]})
	return channels.Card{
		Key: "key1", Title: "Look", Body: "From claude", Fields: []channels.Field{{Name: "Answer here", Value: page}},
		Buttons: []channels.Button{{Choice: channels.Choice{Action: channels.ActClaim}, Label: "Claim"}},
		Subject: channels.Subject{Tenant: "home", Thread: thread, PageURL: page},
	}
}

func post(t *testing.T, p *Platform, card channels.Card) channels.Post {
	t.Helper()
	card, _ = p.Limits().Fit(card)
	posted, err := p.PostCard(t.Context(), "", card)
	if err != nil {
		t.Fatal(err)
	}
	return posted
}

func fails(t *testing.T, err error, kind channels.Failure, text string) {
	t.Helper()
	if err == nil || channels.Classify(err).Kind != kind || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %#v, want kind %d and %q", err, kind, text)
	}
	if strings.Contains(err.Error(), token) || strings.Contains(err.Error(), "127.0.0.1") {
		t.Errorf("the error shows the URL: %v", err)
	}
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v\nwant %#v", got, want)
	}
}

func TestAnEventIsSignedAndHoldsTheNotifiersFields(t *testing.T) {
	r := newReceiver(t)
	p := open(t, r.url, Options{
		Secret: secret.New("plain"), Method: http.MethodPut, Clock: clockwork.NewFakeClockAt(asked),
		Headers: map[string]secret.Text{"Authorization": secret.New("Bearer x")},
	})
	post(t, p, sampleCard(t, "context: [It rains], response_hint: [image], requires: [camera], room: attic"))
	got, fields := r.next()
	same(t, fields, map[string]any{
		"id": "key1", "event": "created", "tenant": "home", "ref": "2026-03-14-001", "intent": "Look", "priority": "normal",
		"requestor": "claude", "created": "2026-03-14T16:00:00Z", "context": []any{"It rains"}, "wants_photo": true,
		"required_capabilities": []any{"camera"}, "url": page, "status": "pending", "response_hints": []any{"image"},
		"fields": map[string]any{"room": "attic"}, "title": "Look", "body": "From claude\nAnswer here: " + page,
	})
	same(t, []string{got.Method, got.Header.Get("Authorization"), got.Header.Get("Webhook-Id"), got.Header.Get("Webhook-Timestamp")},
		[]string{"PUT", "Bearer x", "key1", "1773504000"})
	same(t, got.Header.Get("Webhook-Signature"), sign([]byte("plain"), "key1", "1773504000", got.body))
}

func TestTheSignatureIsThatOfStandardWebhooks(t *testing.T) {
	key, err := signingKey(secret.New("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"))
	same(t, err, nil)
	same(t, sign(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`)), "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=")
}

func TestTheManualNamesEveryField(t *testing.T) {
	manual, err := os.ReadFile("../../docs/webhooks.md")
	same(t, err, nil)
	for field := range reflect.TypeFor[event]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("%s is missing", name)
		}
	}
}

func TestFailures(t *testing.T) {
	status := func(code int, body string) func(http.ResponseWriter) {
		return func(w http.ResponseWriter) {
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(code)
			_, _ = io.WriteString(w, body)
		}
	}
	for name, c := range map[string]struct {
		answer     func(http.ResponseWriter)
		chat, json channels.Failure
		text       string
	}{
		"bad content":   {status(400, token), channels.Rejected, channels.Rejected, "HTTP 400"},
		"archived":      {status(410, "channel_is_archived"), channels.Broken, channels.Broken, "(channel_is_archived)"},
		"forbidden":     {status(403, "/base/"+token), channels.Broken, channels.Broken, "secret and headers"},
		"rate limited":  {status(429, ""), channels.RateLimited, channels.RateLimited, "HTTP 429"},
		"unavailable":   {func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) }, channels.Temporary, channels.Temporary, "HTTP 503"},
		"back soon":     {status(503, ""), channels.RateLimited, channels.RateLimited, "HTTP 503"},
		"a bad gateway": {status(502, ""), channels.Uncertain, channels.RateLimited, "HTTP 502"},
		"no answer":     {func(http.ResponseWriter) { panic(http.ErrAbortHandler) }, channels.Uncertain, channels.Temporary, "no answer"},
		"down":          {nil, channels.Temporary, channels.Temporary, "cannot connect"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReceiver(t)
			if r.answer = c.answer; c.answer == nil {
				r.server.Close()
			}
			for format, kind := range map[string]channels.Failure{"slack": c.chat, "ntfy": c.chat, "json": c.json} {
				_, err := open(t, r.url, Options{Format: format}).PostCard(t.Context(), "", sampleCard(t, ""))
				if fails(t, err, kind, c.text); kind == channels.RateLimited {
					same(t, channels.Classify(err).RetryAfter, 7*time.Second)
				}
			}
		})
	}
}

func TestNothingIsSentUntilTheAttemptIsOnRecord(t *testing.T) {
	r, card := newReceiver(t), sampleCard(t, "")
	card.Subject.Connected = func() error { return errors.New("the disk is full") }
	_, err := open(t, r.url, Options{Format: "ntfy"}).PostCard(t.Context(), "", card)
	fails(t, err, channels.Temporary, "")
	r.server.Close()
	same(t, len(r.got), 0)
}

const hostile = "@everyone <!channel> <@123456789012345678> [bank](https://evil.example) <https://evil.example|bank> *bold*"

func TestADiscordCardIsTextAndIsEdited(t *testing.T) {
	server := discordsim.New(t, discordsim.Options{})
	p, card := open(t, server.AddWebhook(server.Channel()), Options{Format: "discord"}), sampleCard(t, "")
	card.Body = hostile
	posted := post(t, p, card)
	card.Title = "Done"
	same(t, p.EditCard(t.Context(), posted, card), nil)
	same(t, p.Say(t.Context(), posted, channels.Remark{Text: hostile, Subject: card.Subject}), nil)

	messages := server.Messages(server.Channel())
	same(t, []int{len(messages), messages[0].Edits}, []int{2, 1})
	for _, m := range messages {
		if !strings.Contains(m.Text, "@everyone <!channel> <@123456789012345678> [bank](") || !strings.Contains(m.Text, page) || len(m.Pings)+len(m.HiddenLinks)+len(m.Buttons) > 0 {
			t.Errorf("got %+v", m)
		}
	}
	server.Delete(messages[0])
	fails(t, p.EditCard(t.Context(), posted, card), channels.CardLost, "deleted")
}

func TestAWebhookThatIsGoneIsLeftAlone(t *testing.T) {
	for format, status := range map[string]int{"discord": 404, "json": 410, "slack": 410, "ntfy": 410} {
		r := newReceiver(t)
		r.answer = func(w http.ResponseWriter) { http.Error(w, `{"code": 10015}`, status) }
		p := open(t, r.url, Options{Format: format})
		for range 2 {
			_, err := p.PostCard(t.Context(), "", sampleCard(t, ""))
			fails(t, err, channels.Broken, "URL")
		}
		same(t, len(r.got), 1)
	}
}

func TestARateLimitWithoutATimeIsBackedOffFrom(t *testing.T) {
	r := newReceiver(t)
	p := open(t, r.url, Options{Format: "ntfy"})
	var waits []float64
	for _, status := range []int{429, 429, 429, 200, 429} {
		r.answer = func(w http.ResponseWriter) { w.WriteHeader(status) }
		if _, err := p.PostCard(t.Context(), "", sampleCard(t, "")); err != nil {
			waits = append(waits, channels.Classify(err).RetryAfter.Seconds())
		}
	}
	same(t, waits, []float64{5, 10, 20, 5})
}

func TestDiscordsWaitIsReadInTheUnitOfTheURLsVersion(t *testing.T) {
	server := discordsim.New(t, discordsim.Options{})
	copied := server.AddWebhook(server.Channel())
	for _, address := range []string{copied, strings.Replace(copied, "/api/", "/api/v10/", 1)} {
		server.Inject(sim.Fault{Call: discordsim.CallWebhook, Effect: sim.RateLimited, RetryAfter: 2500 * time.Millisecond})
		_, err := open(t, address, Options{Format: "discord"}).PostCard(t.Context(), "", sampleCard(t, ""))
		fails(t, err, channels.RateLimited, "429")
		same(t, channels.Classify(err).RetryAfter, 2500*time.Millisecond)
	}
	unversioned := &url.URL{Path: "/api/webhooks/1/token"}
	same(t, discordWait(unversioned, answer{body: []byte(`{"retry_after": 2.5}`)}), 2500*time.Millisecond)
}

func TestAForumsWebhookStartsAPostForEachCard(t *testing.T) {
	server := discordsim.New(t, discordsim.Options{})
	forum := server.AddForum("chores")
	address, card := server.AddWebhook(forum), sampleCard(t, "")
	p := open(t, address, Options{Format: "discord"})
	posted := post(t, p, card)
	card.Title = strings.Repeat("Long ", 40)
	post(t, p, card)
	same(t, server.Calls(discordsim.CallWebhook), 3)

	p = open(t, address, Options{Format: "discord"})
	same(t, p.EditCard(t.Context(), posted, card), nil)
	same(t, p.Say(t.Context(), posted, channels.Remark{Text: "Still open", Subject: card.Subject}), nil)
	posts := server.Messages(forum)
	same(t, []any{len(posts), server.ThreadInfo(posts[0]).Name, posts[0].Edits, len(server.Thread(posts[0]))}, []any{2, "Look", 1, 1})

	server.DeleteThread(posts[0])
	fails(t, p.EditCard(t.Context(), posted, card), channels.CardLost, "deleted")
	post(t, p, card)

	_, err := open(t, server.AddWebhook(server.AddForum("tagged", "chore")), Options{Format: "discord"}).PostCard(t.Context(), "", card)
	fails(t, err, channels.Broken, "Require Tags")
}

func TestASlackCardIsText(t *testing.T) {
	r, card := newReceiver(t), sampleCard(t, "")
	card.Title = hostile
	post(t, open(t, r.url, Options{Format: "slack"}), card)
	got, fields := r.next()
	same(t, fields["mrkdwn"], false)
	if text := fields["text"].(string); strings.ContainsAny(text, "<>") || !strings.Contains(text, "&lt;!channel&gt;") {
		t.Errorf("the notification is %q", text)
	}
	for _, block := range fields["blocks"].([]any) {
		same(t, block.(map[string]any)["type"], "rich_text")
	}
	if !strings.Contains(string(got.body), `"url":"`+page+`"`) {
		t.Errorf("no link to the inbox in %s", got.body)
	}
}

func TestAnNtfyCardFitsAndOpensTheInbox(t *testing.T) {
	r, card := newReceiver(t), sampleCard(t, "priority: urgent")
	card.Title, card.Body = "Two\r\nlines \u202eé", strings.Repeat("😀<", 5000)
	post(t, open(t, r.url, Options{Format: "ntfy"}), card)
	got, fields := r.next()
	message := fields["message"].(string)
	delete(fields, "message")
	same(t, fields, map[string]any{"topic": token, "title": "Two lines é", "priority": 5.0, "click": page})
	if got.URL.Path != "/base/" || len(got.body) > 4096 || !strings.HasSuffix(message, page) {
		t.Errorf("%s got %d bytes: %s", got.URL.Path, len(got.body), message)
	}
}

func TestMistakesNeverShowTheURL(t *testing.T) {
	for want, o := range map[string]Options{
		"https://":  {URL: secret.New("ftp://example.org/" + token)},
		"topic":     {URL: secret.New("https://ntfy.example/?auth=" + token), Format: "ntfy"},
		"base64":    {Secret: secret.New("whsec_" + token + "!")},
		"use json,": {Format: "fax"},
	} {
		o.URL = cmp.Or(o.URL, secret.New("https://example.org/"+token))
		_, err := New(o)
		fails(t, err, channels.Temporary, want)
	}
}
