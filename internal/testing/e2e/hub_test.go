package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"messrelay/internal/api"
	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// hub is a daemon that serves the tenants home and lab to other machines.
type hub struct {
	*world
	url    string
	server *process
}

const twoTenants = `
tenants:
  home: {limits: {writes_per_minute: 10000}}
  lab: {limits: {writes_per_minute: 10000}}
`

func newHub(t *testing.T, config string) *hub {
	t.Parallel()
	return newWorld(t).hub(config)
}

func (w *world) hub(config string) *hub {
	w.configure(config)
	server := w.serve()
	w.t.Cleanup(func() { checkSound(w.t, server.stderr.String()) })
	return &hub{w, w.daemon().URL, server}
}

// ownerOf calls one tenant as the person at the hub.
func (h *hub) ownerOf(tenant string) *api.Client {
	client, err := api.NewClient(api.ClientOptions{URL: h.url, Token: secret.New(h.daemon().OwnerToken), Tenant: store.Tenant(tenant)})
	h.must(err)
	h.t.Cleanup(client.Close)
	return client
}

func (h *hub) token(tenant string, g auth.TokenSpec) string {
	h.t.Helper()
	issued, err := ops.CreateToken.Call(h.ctx, h.ownerOf(tenant), g)
	h.must(err)
	return issued.Secret
}

func (h *hub) adminToken(tenant string) string {
	return h.token(tenant, auth.TokenSpec{Name: "boss", Role: mess.AdminRole})
}

// response is an HTTP answer. A stream's body is left unread.
type response struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// open makes a call with header names and values. The caller closes the body.
func (h *hub) open(token, method, path, body string, headers ...string) *http.Response {
	h.t.Helper()
	req, err := http.NewRequestWithContext(h.ctx, method, h.url+path, strings.NewReader(body))
	h.must(err)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for ; len(headers) > 0; headers = headers[2:] {
		req.Header.Set(headers[0], headers[1])
	}
	req.Host, req.Close = req.Header.Get("Host"), true
	resp, err := http.DefaultClient.Do(req)
	h.must(err)
	return resp
}

func (h *hub) http(token, method, path, body string, headers ...string) response {
	h.t.Helper()
	return h.read(h.open(token, method, path, body, headers...), nil) //nolint:bodyclose // read closes it.
}

func (w *world) read(resp *http.Response, err error) response {
	w.t.Helper()
	w.must(err)
	defer resp.Body.Close()
	var data []byte
	if resp.Header.Get("Content-Type") != "text/event-stream" {
		data, err = io.ReadAll(resp.Body)
		w.must(err)
	}
	return response{w.t, resp.StatusCode, resp.Header, string(data)}
}

const exchanges = "/api/v1/exchanges/"

// rest calls a route of the tenant home.
func (h *hub) rest(token, method, path, body string, headers ...string) response {
	h.t.Helper()
	return h.http(token, method, exchanges+"home"+path, body, headers...)
}

func (r response) is(status int, parts ...string) response {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("got status %d, want %d:\n%s", r.status, status, r.body)
	}
	contains(r.t, r.body, parts...)
	return r
}

func (r response) field(name string) string {
	r.t.Helper()
	var fields map[string]any
	if err := json.Unmarshal([]byte(r.body), &fields); err != nil || fields[name] == nil {
		r.t.Fatalf("no %s (%v) in:\n%s", name, err, r.body)
	}
	return fmt.Sprint(fields[name])
}

// specimen is an open request of home's with a file. Both hold the word private.
type specimen struct{ ref, file string }

const private = "s3cr3t-words"

func (h *hub) specimen(token, id string) specimen {
	h.t.Helper()
	file := "data:text/plain;base64," + base64.StdEncoding.EncodeToString([]byte(private))
	body := fmt.Sprintf(`{"id": %q, "intent": "The door: %s", "context": [{"file": {"name": "note.txt", "data": %q}}]}`, id, private, file)
	ref := h.rest(token, "POST", "/requests", body).is(201).field("ref")
	view, err := ops.Get.Call(h.ctx, h.ownerOf("home"), requests.Lookup{Ref: ref})
	h.must(err)
	return specimen{ref, view.Thread.Attachments[0].Name}
}

type bearing string

func (token bearing) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

const everyToolset = "mess,notify,delivery,mail"

// remote connects an MCP client to /mcp.
func (h *hub) remote(token string) *agent {
	h.t.Helper()
	transport := &sdk.StreamableClientTransport{Endpoint: h.url + "/mcp?toolsets=" + everyToolset, HTTPClient: &http.Client{Transport: bearing(token)}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "e2e", Version: "1"}, nil).Connect(h.ctx, transport, nil)
	h.must(err)
	a := &agent{w: h.world, session: session}
	h.t.Cleanup(a.leave)
	return a
}

// elsewhere is another machine, whose commands use the hub.
func (h *hub) elsewhere(token string) *world {
	return h.with("MESS_DIR="+h.t.TempDir(), "MESS_URL="+h.url, "MESS_TOKEN="+token, "MESS_TOOLSETS="+everyToolset)
}
