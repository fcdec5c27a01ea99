package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
	"messrelay/store/bolt"
)

// spy stands in for the relay. It passes on what it is asked, and answers with err.
type spy struct {
	asked chan any
	err   error
}

func (s spy) Do(_ context.Context, op *ops.Operation, in any) (any, error) {
	switch in := in.(type) {
	case *requests.Following:
		in.Changed(requests.Change{Ref: "2026-01-31-001", Status: mess.Claimed, Revision: 2})
		in.Reached(in.From + 1)
	case *requests.Upload:
		size, err := io.Copy(io.Discard, in.Content)
		return &mess.Attachment{Name: in.Name, Size: size}, err
	default:
		s.asked <- reflect.ValueOf(in).Elem().Interface()
	}
	if _, isFile := op.NewOutput().(*io.ReadCloser); isFile {
		return new(io.NopCloser(strings.NewReader("<script>alert(1)</script>"))), s.err
	}
	return op.NewOutput(), s.err
}

type fixture struct {
	*Server
	spy
	t       *testing.T
	url     string
	callers chan auth.Principal
}

func newFixture(t *testing.T, answer error, tenants ...string) *fixture {
	f := &fixture{t: t, spy: spy{make(chan any, 100), answer}, callers: make(chan auth.Principal, 100)}
	known := map[string]config.Tenant{}
	for _, name := range tenants {
		known[name] = config.Tenant{Zone: time.UTC, Executors: map[string]config.Executor{"ana": {Name: "Ana Silva"}}}
	}
	db, err := bolt.Open(bolt.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	r := relay.New(relay.Options{Store: db, Local: auth.Local{Agent: secret.New("agent"), Owner: secret.New("owner"), OwnerName: "sam"}})
	t.Cleanup(func() {
		r.Close()
		db.Close()
	})
	if err := r.Configure(relay.Setup{Tenants: known, Implied: config.Loaded{Config: config.Config{Tenants: known}}.Implied()}); err != nil {
		t.Fatal(err)
	}
	f.Server = NewServer(ServerOptions{
		Auth:   r.Auth,
		As:     func(c auth.Principal) ops.Conn { f.callers <- c; return f.spy },
		RunKey: secret.New("key"),
		Stop:   func() { f.Drain() },
		Probe:  func(context.Context) error { return answer },
		Clock:  clockwork.NewFakeClock(),
		Log:    slog.New(slog.DiscardHandler),
	})
	mux := http.NewServeMux()
	f.Mount(mux)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *fixture) client(token string, opts ClientOptions) *Client {
	opts.URL, opts.Token, opts.RunKey = f.url, secret.New(token), secret.New("key")
	client, err := NewClient(opts)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(client.Close)
	return client
}

// raw calls as another program would.
func (f *fixture) raw(method, path, token, body string) (int, http.Header) {
	req, _ := http.NewRequest(method, f.url+path, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		f.t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode, resp.Header
}

func errOf[T any](_ T, err error) error { return err }

func TestArgumentsArriveAsGiven(t *testing.T) {
	f := newFixture(t, nil, "default")
	c, ctx := f.client("agent", ClientOptions{}), t.Context()
	check := func(want any, err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%+v: %v", want, err)
		}
		if got := <-f.asked; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	sending := requests.Sending{Text: "- request: {intent: 🚪 007}", Key: "ключ 1/2"}
	check(sending, errOf(ops.Send.Call(ctx, c, sending)))
	for _, ref := range []string{"last", "2026-01-31-001/claim-001", "..", "my id?#%"} {
		lookup := requests.Lookup{Ref: ref}
		check(lookup, errOf(ops.Get.Call(ctx, c, lookup)))
		check(lookup, errOf(ops.Read.Call(ctx, c, lookup)))
	}
	action := requests.Action{Ref: "last", Action: channels.ActOption, Option: 2, Text: "x", Key: "k", Location: &requests.Location{Lat: 1, Lng: 2}}
	check(action, errOf(ops.Act.Call(ctx, c, action)))
	query := requests.Query{
		Set: store.Open, Statuses: []mess.Status{mess.Pending, mess.Claimed}, Executor: "ana", Text: "a&b", Cursor: "c", Limit: 7,
		Since: time.Date(2026, 1, 31, 8, 0, 0, 5, time.UTC),
	}
	check(query, errOf(ops.List.Call(ctx, c, query)))
	wait := requests.Wait{Ref: "last", Seen: map[mess.Ref]int{"a": 3}, ForAnswer: true, Timeout: 1500 * time.Millisecond}
	check(wait, errOf(ops.Wait.Call(ctx, c, wait)))
	file := requests.File{Ref: "last", Name: "att-001-image-door.heic", Preview: true}
	content, err := ops.Open.Call(ctx, c, file)
	check(file, err)
	content.Close()
}

// fill gives a value to each of an input's fields that travels outside a JSON body.
func fill(t *testing.T, in any, route string) {
	for name, field := range ops.Tagged(in, "path") {
		if strings.Contains(route, "{"+name+"}") {
			*field.(*string) = "a/b ü"
		}
	}
	samples := []any{"a&b", true, 7, []string{"a", "b"}, time.Date(2026, 1, 31, 8, 0, 0, 5, time.UTC), time.Second, store.Open, mess.Urgent, []mess.Status{mess.Claimed}}
	for name, field := range ops.Tagged(in, "query") {
		value := reflect.ValueOf(field).Elem()
		i := slices.IndexFunc(samples, func(sample any) bool { return reflect.TypeOf(sample) == value.Type() })
		if i < 0 {
			t.Fatalf("%s: no sample for the parameter %s, a %s", route, name, value.Type())
		}
		value.Set(reflect.ValueOf(samples[i]))
	}
}

func TestEveryOperationCrossesTheWire(t *testing.T) {
	f := newFixture(t, nil, "default")
	c := f.client("owner", ClientOptions{})
	for _, op := range ops.All() {
		in := op.NewInput()
		if _, streams := in.(*requests.Upload); streams || op.Route == "" || op == ops.Follow.Operation {
			continue
		}
		fill(t, in, op.Route)
		if _, err := c.Do(t.Context(), op, in); err != nil {
			t.Fatalf("%s: %v", op.Route, err)
		}
		if got, want := <-f.asked, reflect.ValueOf(in).Elem().Interface(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", op.Route, got, want)
		}
		if *ops.PartsOf(in).Key = "k"; (*ops.PartsOf(in).Key == "k") != (op.Replay != nil) {
			t.Errorf("%s: an input with a key needs a replay, and no other does", op.Route)
		}
	}
}

func TestErrorsKeepTheirWordsAndCode(t *testing.T) {
	slowDown := &mess.Refusal{Code: mess.TooFast, Message: "slow down", RetryAfter: 7}
	for cause, want := range map[error]error{
		fmt.Errorf("request 2: %w", slowDown): &mess.Refusal{Code: mess.TooFast, Message: "request 2: slow down", RetryAfter: 7},
		errors.New("the disk is full"):        errors.New("the disk is full"),
	} {
		c := newFixture(t, cause, "default").client("agent", ClientOptions{})
		var changes []requests.Change
		var reached store.Seq
		_, followed := ops.Follow.Call(t.Context(), c, requests.Following{
			From: 7, Reached: func(next store.Seq) { reached = next },
			Changed: func(change requests.Change) { changes = append(changes, change) },
		})
		if got := errOf(ops.Health.Call(t.Context(), c, struct{}{})); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(followed, want) {
			t.Errorf("got %#v and %#v, want %#v", got, followed, want)
		}
		if len(changes) != 1 || changes[0].Revision != 2 || reached != 8 {
			t.Errorf("followed %+v up to %d", changes, reached)
		}
	}
}

func TestEveryRouteNeedsAToken(t *testing.T) {
	f := newFixture(t, nil, "default")
	names := strings.NewReplacer("{tenant}", "default", "{ref}", "last", "{name}", "a.jpg")
	for _, route := range Routes() {
		for _, token := range []string{"", "wrong", "key"} {
			if status, _ := f.raw(route.Method, names.Replace(strings.Fields(route.Pattern())[1]), token, ""); status != http.StatusUnauthorized {
				t.Errorf("%s with token %q: status %d", route.Pattern(), token, status)
			}
		}
	}
	for _, path := range []string{"/health", "/ready"} {
		if status, _ := f.raw(http.MethodGet, path, "", ""); status != http.StatusOK {
			t.Errorf("%s: status %d", path, status)
		}
	}
}

func TestWhoIsCalling(t *testing.T) {
	for _, test := range []struct {
		token, tenants string
		opts           ClientOptions
		want           string
	}{
		{"agent", "default lab", ClientOptions{Name: "Zoë's"}, "invalid"},
		{"agent", "default lab", ClientOptions{Name: "Zoë bot", Connection: "c1", AsAgent: true}, "{default Zoë bot agent c1 mcp}"},
		{"agent", "lab", ClientOptions{}, "{lab agent agent  cli}"},
		{"agent", "home lab", ClientOptions{}, "ambiguous"},
		{"agent", "home lab", ClientOptions{Tenant: "default"}, "not_found"},
		{"agent", "lab", ClientOptions{Name: "discord:123"}, "invalid"},
		{"owner", "home lab", ClientOptions{Tenant: "home"}, "{home sam admin  cli}"},
		{"owner", "lab", ClientOptions{Name: "ana"}, "{lab Ana Silva admin  cli}"},
	} {
		f := newFixture(t, nil, strings.Fields(test.tenants)...)
		err := errOf(ops.Health.Call(t.Context(), f.client(test.token, test.opts), struct{}{}))
		got := string(mess.CodeOf(err))
		if err == nil {
			c := <-f.callers
			got = fmt.Sprintf("{%s %s %s %s %s}", c.Tenant, c.Actor, c.Role, c.Connection, c.Door)
		}
		if got != test.want {
			t.Errorf("%+v: got %s (%v)", test, got, err)
		}
	}
}

func TestBadRequestsReachNothing(t *testing.T) {
	f := newFixture(t, nil, "default")
	for _, test := range []struct {
		method, path, body string
		want               int
	}{
		{"POST", "/messages", strings.Repeat("x", maxBody+1), 413},
		{"POST", "/wait", `{"timeout": 5}`, 400},
		{"POST", "/wait", `{"timeout_seconds": 1e30}`, 400},
		{"POST", "/threads/last/actions", `{`, 400},
		{"GET", "/threads?set=closed", "", 400},
		{"GET", "/threads?since=yesterday", "", 400},
		{"GET", "/nothing", "", 404},
	} {
		if status, _ := f.raw(test.method, exchanges+"-"+test.path, "agent", test.body); status != test.want || len(f.asked) > 0 {
			t.Errorf("%s %s: status %d, want %d", test.method, test.path, status, test.want)
		}
	}
}

func TestAttachmentsAreNeverActive(t *testing.T) {
	_, header := newFixture(t, nil, "default").raw(http.MethodGet, exchanges+"-/threads/last/attachments/page.html", "agent", "")
	for name, want := range map[string]string{"Content-Type": "application/octet-stream", "X-Content-Type-Options": "nosniff", "Content-Disposition": "attachment; filename=page.html"} {
		if got := header.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestUploadsStreamPastTheBodyLimit(t *testing.T) {
	c := newFixture(t, nil, "default").client("owner", ClientOptions{})
	file, err := ops.Upload.Call(t.Context(), c, requests.Upload{Name: "a b.mov", Content: strings.NewReader(strings.Repeat("x", maxBody+1))})
	if err != nil || file.Size != maxBody+1 || file.Name != "a b.mov" {
		t.Errorf("got %+v, %v", file, err)
	}
	unreadable := errors.New("unreadable")
	if _, err := ops.Upload.Call(t.Context(), c, requests.Upload{Name: "b", Content: iotest.ErrReader(unreadable)}); !errors.Is(err, unreadable) || errors.Is(err, ErrGone) {
		t.Errorf("got %v, want the reader's error alone", err)
	}
}

func TestOnlyTheRunKeyStopsTheDaemon(t *testing.T) {
	f := newFixture(t, nil, "default")
	owner := f.client("owner", ClientOptions{})
	if err := owner.Stop(t.Context()); mess.CodeOf(err) != mess.Unauthenticated {
		t.Fatalf("got %v", err)
	}
	if err := f.client("key", ClientOptions{}).Stop(t.Context()); err != nil {
		t.Fatal(err)
	}
	if ready, called := owner.Ready(t.Context()), errOf(ops.Catalog.Call(t.Context(), owner, struct{}{})); !errors.Is(ready, ErrGone) || !errors.Is(called, ErrGone) {
		t.Errorf("got %v and %v, want ErrGone", ready, called)
	}
}

func TestTheTokenStaysWhereItWasMeantToGo(t *testing.T) {
	token := secret.New("agent")
	for url, allowed := range map[string]bool{
		"https://mess.example.org/": true, "http://localhost:1": true, "http://[::1]:1": true,
		"http://mess.example.org": false, "http://127.0.0.1.example.org": false, "mess.example.org": false,
	} {
		if _, err := NewClient(ClientOptions{URL: url, Token: token}); (err == nil) != allowed {
			t.Errorf("%s: got %v", url, err)
		}
	}

	f := newFixture(t, nil, "default")
	redirector := httptest.NewServer(http.RedirectHandler(f.url+exchanges+"-/health", http.StatusTemporaryRedirect))
	defer redirector.Close()
	for says, opts := range map[string]ClientOptions{
		"redirects":       {URL: redirector.URL, Token: token},
		"another program": {URL: f.url, Token: token, RunKey: secret.New("an earlier run's")},
	} {
		c, _ := NewClient(opts)
		if err := errOf(ops.Health.Call(t.Context(), c, struct{}{})); err == nil || !strings.Contains(err.Error(), says) || len(f.callers) > 0 {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}
