package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"messrelay/internal/api"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// fortress is a hub whose tenant home has something to lose, and the tokens
// that must not get at it.
type fortress struct {
	*hub
	specimen
	asker, foreign, neighbour, readOnly string
	// ownApp and foreignApp are the access tokens of grants, the first under the asker's name.
	ownApp, foreignApp string
	// dead holds the tokens that open nothing at all.
	dead map[string]string
}

func newFortress(t *testing.T) *fortress {
	t.Parallel()
	front := newFront(t)
	h := newWorld(t).hub(front.config(twoTenants))
	f := &fortress{
		hub: h, asker: h.token("home", auth.TokenSpec{Name: "house"}), neighbour: h.token("home", auth.TokenSpec{Name: "guest"}),
		// Under the asker's own name, in case anything goes by names alone.
		foreign:  h.token("lab", auth.TokenSpec{Name: "house", Role: mess.AdminRole}),
		readOnly: h.token("home", auth.TokenSpec{Name: "auditor", Role: mess.AdminRole, ReadOnly: true}),
	}
	public := front.before(h)
	own := public.app("App").grantedBy(public.signedIn("--console", "--tenant", "home"), "house")
	f.ownApp, f.foreignApp = own.access, public.app("App").grantedBy(public.signedIn("--console", "--tenant", "lab"), "guest").access
	f.dead = map[string]string{
		"for a refresh": own.refresh, "of a relabelled grant": strings.Replace(f.foreignApp, "_lab_", "_home_", 1),
		"none": "", "invented": "mess_home_" + strings.Repeat("0", 32), "relabelled": strings.Replace(f.foreign, "_lab_", "_home_", 1),
		"expired": h.token("home", auth.TokenSpec{Name: "old", Role: mess.AdminRole, ExpiresIn: "1s"}),
		"revoked": h.adminToken("home"),
	}
	h.rest(f.dead["revoked"], "POST", "/register", `{"executor_id": "vacuum"}`).is(201)
	h.rest(f.dead["revoked"], "DELETE", "/tokens/boss", "").is(200)
	f.specimen = h.specimen(f.asker, "door")
	h.rest(f.asker, "POST", "/mail/register", "").is(200)
	h.rest(h.token("home", auth.TokenSpec{Name: "butler"}), "POST", "/mail/messages", `{"to": "house", "body": "`+private+`"}`).is(200)
	h.eventually("the token has expired", func() bool { return h.rest(f.dead["expired"], "GET", "/catalog", "").status == 401 })
	return f
}

// contents is all of home's that a write could change.
func (f *fortress) contents() string {
	owner := f.ownerOf("home")
	threads, err := ops.List.Call(f.ctx, owner, requests.Query{})
	f.must(err)
	catalog, err := ops.Catalog.Call(f.ctx, owner, struct{}{})
	f.must(err)
	journal, err := ops.Journal.Call(f.ctx, owner, relay.JournalQuery{Limit: 200, Actor: "auditor"})
	f.must(err)
	tokens, err := ops.Tokens.Call(f.ctx, owner, struct{}{})
	f.must(err)
	// An export is journalled, though it only reads.
	done := slices.DeleteFunc(journal.Entries, func(e relay.JournalEntry) bool { return e.Refused != "" || e.Action == "tenant.export" })
	state := []any{threads, catalog, done}
	for _, token := range tokens.Tokens {
		state = append(state, token.ID, token.Revoked)
	}
	data, err := json.Marshal(state)
	f.must(err)
	return string(data)
}

func (f *fortress) unchangedSince(before string) {
	f.t.Helper()
	if after := f.contents(); after != before {
		f.t.Errorf("home has changed from\n%s\nto\n%s", before, after)
	}
}

func (f *fortress) noLeak(what, text string) {
	f.t.Helper()
	if strings.Contains(text, private) {
		f.t.Errorf("%s leaks:\n%s", what, text)
	}
}

func TestNoRouteLeaksToTheWrongToken(t *testing.T) {
	f := newFortress(t)
	spec, before := f.openAPI(), f.contents()
	f.rest(f.asker, "GET", "/requests/"+f.ref+"/attachments/"+f.file, "").is(200, private)

	for i, route := range api.Routes() {
		path, body := spec.example(route, f.specimen)
		writes := route.Needs&auth.Write != 0
		if route.SpansTenants() {
			for _, token := range []string{f.foreign, f.readOnly, f.neighbour} {
				f.http(token, route.Method, "/api/v1"+path, body).is(403)
			}
			continue
		}
		try := func(who, token, tenant string, wanted ...int) {
			// From one address, so many wrong tokens would be limited.
			got := f.http(token, route.Method, exchanges+tenant+path, body, "X-Forwarded-For", fmt.Sprint("192.0.2.", i))
			what := fmt.Sprintf("%s %s in %s with the token %s", route.Method, path, tenant, who)
			if len(wanted) > 0 && !slices.Contains(wanted, got.status) || got.status >= 500 {
				t.Errorf("%s: got %d, want %v:\n%s", what, got.status, wanted, got.body)
			}
			if token != f.readOnly || writes {
				f.noLeak(what, got.body)
			}
		}
		for who, token := range f.dead {
			try(who, token, "home", 401)
			try(who, token, "-", 401)
		}
		try("of an app", f.ownApp, "home", 401)
		try("of lab's app", f.foreignApp, "home", 401)
		try("of lab", f.foreign, "home", 403)
		try("of lab", f.foreign, "nowhere", 403)
		if writes {
			try("read-only", f.readOnly, "home", 403)
		} else {
			try("read-only", f.readOnly, "home", 200)
		}
		if route.Needs&(auth.Administer|auth.Act) != 0 {
			try("of an agent", f.asker, "home", 403)
		}
		if strings.Contains(path+body, f.ref) {
			try("of lab", f.foreign, "lab", 404)
			try("of lab", f.foreign, "-", 404)
			try("of another agent", f.neighbour, "home", 403, 404)
		} else if try("of lab", f.foreign, "-"); !writes {
			try("of another agent", f.neighbour, "home", 200, 403)
		}
	}
	for _, token := range f.dead {
		f.http(token, "GET", "/metrics", "").is(401)
		f.http(token, "GET", "/wait?agent=house", "").is(401)
	}
	f.http(f.foreign, "GET", "/wait?agent=house&tenant=home", "").is(403)
	f.http(f.neighbour, "GET", "/wait?agent=house", "").is(404)
	for _, token := range []string{"", f.foreign, f.readOnly} {
		f.http(token, "GET", "/api/v1/backup", "").is(401)
		f.http(token, "POST", "/api/v1/purge?tenant=home", "").is(401)
		f.http(token, "POST", "/api/v1/stop", "").is(401)
		f.http(token, "GET", "/requests/"+f.ref, "").is(401)
	}
	f.unchangedSince(before)
}

// aimedAt makes up a tool's arguments from its schema, naming the specimen wherever it can.
func (s specimen) aimedAt(t *testing.T, tool *sdk.Tool) args {
	var schema struct {
		Properties map[string]any
		Required   []string
	}
	data, _ := json.Marshal(tool.InputSchema)
	if err := json.Unmarshal(data, &schema); err != nil {
		t.Fatal(err)
	}
	arguments := args{}
	for _, name := range schema.Required {
		arguments[name] = "Anything"
	}
	for name, value := range (args{
		"ref": s.ref, "uri": "content://" + s.ref + "/" + s.file, "timeout": 0, "timeout_seconds": 0, "text": private[:4], "name": "house", "answer": "Yes", "in_reply_to": s.ref,
		"message": fmt.Sprintf("- cancel: {re: %s}", s.ref),
	}) {
		if schema.Properties[name] != nil {
			arguments[name] = value
		}
	}
	return arguments
}

func TestNoToolLeaksToTheWrongToken(t *testing.T) {
	f := newFortress(t)
	before, asker := f.contents(), f.remote(f.asker)
	uris := []string{"content://" + f.ref + "/" + f.file, "thread://" + f.ref, "thread://" + f.ref + "/envelope", "thread://" + f.ref + "/latest"}
	for _, uri := range uris {
		asker.call("mess_fetch", args{"uri": uri}).has(private)
	}
	for _, tool := range asker.offered() {
		call, _ := json.Marshal(args{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": args{"name": tool.Name, "arguments": f.aimedAt(t, tool)}})
		for _, token := range f.dead {
			f.http(token, "POST", "/mcp", string(call), "Content-Type", "application/json").is(401)
		}
		for _, token := range []string{f.foreign, f.foreignApp} {
			f.http(token, "POST", "/mcp?tenant=home", string(call), "Content-Type", "application/json").is(403)
		}
	}

	for door, connect := range map[string]func(string) *agent{"HTTP": f.remote, "stdio": func(token string) *agent { return f.elsewhere(token).agent() }} {
		foreign, neighbour, reader := connect(f.foreign), connect(f.neighbour), connect(f.readOnly)
		offered, outsiders := reader.offered(), []*agent{foreign, neighbour}
		if door == "HTTP" {
			outsiders = append(outsiders, connect(f.foreignApp))
		}
		for _, tool := range foreign.offered() {
			arguments, reads := f.aimedAt(t, tool), tool.Annotations.ReadOnlyHint
			aimed := arguments["ref"] != nil || arguments["uri"] != nil || arguments["in_reply_to"] != nil || tool.Name == "mess"
			for _, outsider := range outsiders {
				if outsider == neighbour && !aimed && !reads {
					continue // It may ask for things of its own.
				}
				got := outsider.begin(tool.Name, arguments)()
				if f.noLeak(door+" "+tool.Name, got.text); aimed && !strings.Contains(got.text, "not_found") {
					t.Errorf("%s %s %v: %s", door, tool.Name, arguments, got.text)
				}
			}
			if slices.ContainsFunc(offered, func(o *sdk.Tool) bool { return o.Name == tool.Name }) != reads {
				t.Errorf("%s: a read-only token is offered %s: %t", door, tool.Name, !reads)
			}
			if got, err := reader.session.CallTool(f.ctx, &sdk.CallToolParams{Name: tool.Name, Arguments: arguments}); !reads && err == nil && !got.IsError {
				t.Errorf("%s: a read-only token called %s", door, tool.Name)
			}
		}
		for _, outsider := range outsiders {
			f.noLeak(door+" mess_status", outsider.call("mess_status", nil).text)
			for _, uri := range uris {
				if _, err := outsider.session.ReadResource(f.ctx, &sdk.ReadResourceParams{URI: uri}); err == nil {
					t.Errorf("%s: an outsider read %s", door, uri)
				}
			}
		}
	}
	f.unchangedSince(before)
}

func TestAFileCannotBeTakenFromAnotherTenantByItsHash(t *testing.T) {
	h := newHub(t, twoTenants)
	home, lab := h.adminToken("home"), h.adminToken("lab")
	file := h.rest(home, "POST", "/uploads?name=note.txt", private).is(200).body
	h.http(lab, "POST", exchanges+"lab/requests", `{"intent": "Mine"}`).is(201)
	h.http(lab, "POST", exchanges+"lab/threads/last/actions", `{"action": "done", "files": [`+file+`]}`).is(404, "has not been uploaded")
}

func TestAButtonOfAnotherTenantDoesNothing(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		bench := r.chat.AddChannel("bench")
		h := r.bare.hub(r.sharedBot() + fmt.Sprintf("tenants:\n  home: {channels: {chores: {id: %q}}}\n  lab: {channels: {bench: {id: %q}}}\n", r.chat.Channel(), bench))
		house, robot := h.remote(h.token("home", auth.TokenSpec{Name: "house"})), h.remote(h.token("lab", auth.TokenSpec{Name: "robot"}))
		ref, twin := house.ask("Is the door shut?"), robot.ask("Is the laser off?")
		ours, theirs := r.card("door"), r.cardIn(bench, "laser")

		// In lab's channel, a click on a button with the ID of home's; then on one with an invented ID.
		forged := theirs
		for i, wire := range []string{string(ours.Wire), strings.ReplaceAll(string(theirs.Wire), `"mess:`, `"mess:x`)} {
			forged.Wire = []byte(wire)
			r.click(forged, "Done")
			r.await("the click is turned away", func() bool { return len(r.chat.Private(r.ana)) > i })
			contains(t, r.chat.Private(r.ana)[i].Text, "out of date")
		}
		house.call("mess_status", args{"ref": ref}).has("status: pending")
		robot.call("mess_status", args{"ref": twin}).has("status: pending")
		contains(t, h.run("journal", "--tenant", "lab", "--refused").stdout, r.ana.ID, "not_found")

		r.click(theirs, "Done")
		robot.beginWait(twin)().has("status: completed")
		house.call("mess_status", args{"ref": ref}).has("status: pending")
	})
}
