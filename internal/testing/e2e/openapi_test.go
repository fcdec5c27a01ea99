package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"messrelay/internal/api"
	"messrelay/relay/auth"
)

// openAPI is docs/openapi.yaml.
type openAPI struct {
	t       *testing.T
	paths   map[string]map[string]yaml.Node
	schemas *jsonschema.Compiler
}

type documented struct {
	Summary    string
	Parameters []struct {
		Name, In string
		Example  string
	}
	RequestBody struct {
		Content map[string]struct{ Example any }
	} `yaml:"requestBody"`
	Responses map[string]struct{ Content map[string]any }
}

func (w *world) openAPI() openAPI {
	text, err := os.ReadFile(moduleRoot + "/docs/openapi.yaml")
	w.must(err)
	var whole any
	var parts struct {
		Paths map[string]map[string]yaml.Node
	}
	w.must(yaml.Unmarshal(text, &whole))
	w.must(yaml.Unmarshal(text, &parts))
	spec := openAPI{w.t, parts.Paths, jsonschema.NewCompiler()}
	spec.schemas.AssertFormat()
	w.must(spec.schemas.AddResource("openapi.json", whole))
	return spec
}

func (o openAPI) of(route api.Route) (d documented) {
	o.t.Helper()
	node, ok := o.paths[route.Path][strings.ToLower(route.Method)]
	if err := node.Decode(&d); err != nil || !ok {
		o.t.Fatalf("docs/openapi.yaml lacks %s %s (%v)", route.Method, route.Path, err)
	}
	return d
}

// example fills in a route's documented examples, aimed at a specimen and at the executor vacuum.
func (o openAPI) example(route api.Route, s specimen) (path, body string) {
	d, query := o.of(route), url.Values{}
	for _, p := range d.Parameters {
		if p.In == "query" {
			query.Set(p.Name, p.Example)
		}
	}
	for kind, content := range d.RequestBody.Content {
		if body = fmt.Sprint(content.Example); kind == "application/json" {
			data, _ := json.Marshal(content.Example)
			body = string(data)
		}
	}
	aim := strings.NewReplacer("2026-01-31-001", s.ref, "{ref}", s.ref, "{name}", s.file, "{id}", "vacuum", "{agent}", "house")
	return aim.Replace(route.Path + "?" + query.Encode()), aim.Replace(body)
}

// check holds JSON to the schema at a place in the file.
func (o openAPI) check(text string, place ...string) {
	o.t.Helper()
	pointer := "openapi.json#"
	for _, step := range place {
		pointer += "/" + url.PathEscape(strings.ReplaceAll(step, "/", "~1"))
	}
	schema, err := o.schemas.Compile(pointer)
	var value any
	if err == nil {
		value, err = jsonschema.UnmarshalJSON(strings.NewReader(text))
	}
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		o.t.Errorf("%v: %v\n%s", place, err, text)
	}
}

func TestEveryRouteAnswersAsOpenAPISays(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	h := r.bare.hub(r.sharedBot() + fmt.Sprintf("tenants: {home: {channels: {chores: {id: %q}}}}", r.chat.Channel()))
	spec, admin, asker := h.openAPI(), h.adminToken("home"), h.token("home", auth.TokenSpec{Name: "house"})
	h.rest(admin, "POST", "/register", `{"executor_id": "vacuum"}`).is(201)
	h.rest(asker, "POST", "/mail/register", "").is(200)
	h.succeeds("tenant", "create", "lab")
	for i, route := range api.Routes() {
		d, place := spec.of(route), []string{"paths", route.Path, strings.ToLower(route.Method)}
		if d.Summary != route.Summary {
			t.Errorf("%s: the summary is %q, want %q", route.Pattern(), d.Summary, route.Summary)
		}
		path, body := spec.example(route, h.specimen(asker, fmt.Sprint("door", i)))
		if _, isJSON := d.RequestBody.Content["application/json"]; isJSON {
			spec.check(body, append(place, "requestBody", "content", "application/json", "schema")...)
		}
		token, base := admin, exchanges+"home"
		if route.SpansTenants() {
			token, base = h.daemon().OwnerToken, "/api/v1"
		} else if route.Path == "/settings" || route.Path == "/delete" {
			token, base = h.daemon().OwnerToken, exchanges+"lab"
		}
		got := h.http(token, route.Method, base+path, body, "Mess-Connection", "one")
		status, kind := strconv.Itoa(got.status), got.header.Get("Content-Type")
		if _, listed := d.Responses[status].Content[kind]; !listed {
			t.Errorf("%s: %s with %s is not documented:\n%s", route.Pattern(), status, kind, got.body)
		} else if kind == "application/json" {
			spec.check(got.body, append(place, "responses", status, "content", kind, "schema")...)
		}
		spec.check(h.http("", route.Method, base+path, body).is(401).body, "components", "schemas", "Error")
	}

	for path, methods := range spec.paths {
		for method := range methods {
			served := func(r api.Route) bool { return r.Path == path && strings.EqualFold(r.Method, method) }
			if method != "parameters" && method != "servers" && !slices.ContainsFunc(api.Routes(), served) {
				t.Errorf("%s %s is documented and not served", method, path)
			}
		}
	}
}
