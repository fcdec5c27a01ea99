package discordsim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const specName = "discord-openapi.json"

// spec is Discord's OpenAPI description. Each schema is compiled when first needed.
type spec struct {
	operations map[string]operation // by route pattern

	mu       sync.Mutex
	compiler *jsonschema.Compiler
	schemas  map[string]*jsonschema.Schema
}

type operation struct {
	Parameters  []parameter     `json:"parameters"`
	RequestBody json.RawMessage `json:"requestBody"`
}

type parameter struct {
	Name string `json:"name"`
}

// sharedSpec returns nil if there is no description to check against.
var sharedSpec = sync.OnceValues(func() (*spec, error) {
	shared := os.Getenv("MESS_TEST_SHARED")
	if shared == "" {
		return nil, nil
	}
	data, err := os.ReadFile(filepath.Join(shared, "contracts", specName))
	if err != nil {
		return nil, fmt.Errorf("MESS_TEST_SHARED is set, but: %w", err)
	}
	return parseSpec(data)
})

func parseSpec(data []byte) (*spec, error) {
	var outline struct {
		Paths map[string]map[string]json.RawMessage `json:"paths"`
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err := errors.Join(err, json.Unmarshal(data, &outline)); err != nil {
		return nil, fmt.Errorf("%s: %w", specName, err)
	}
	sp := &spec{operations: map[string]operation{}, compiler: jsonschema.NewCompiler(), schemas: map[string]*jsonschema.Schema{}}
	for path, methods := range outline.Paths {
		delete(methods, "parameters")
		for method, raw := range methods {
			var op operation
			if err := json.Unmarshal(raw, &op); err != nil {
				return nil, fmt.Errorf("%s: %s %s: %w", specName, method, path, err)
			}
			sp.operations[strings.ToUpper(method)+" "+path] = op
		}
	}
	sp.compiler.DefaultDraft(jsonschema.Draft2020)
	return sp, sp.compiler.AddResource(specName, document)
}

func (sp *spec) check(r *request) error {
	op, ok := sp.operations[r.route.pattern]
	if !ok {
		return errors.New("it has no such operation")
	}
	method, path, _ := strings.Cut(r.route.pattern, " ")
	pointer := "#/paths/" + url.PathEscape(strings.ReplaceAll(path, "/", "~1")) + "/" + strings.ToLower(method)
	for name, values := range r.URL.Query() {
		i := slices.Index(op.Parameters, parameter{name})
		if i < 0 {
			return fmt.Errorf("it has no query parameter %q", name)
		}
		// A query does not say whether 5 is a number or a string.
		schema := fmt.Sprintf("%s/parameters/%d/schema", pointer, i)
		if err := sp.validate(schema, encode(values[0])); err != nil && sp.validate(schema, []byte(values[0])) != nil {
			return fmt.Errorf("query parameter %q: %w", name, err)
		}
	}
	if op.RequestBody == nil {
		return nil
	}
	return sp.validate(pointer+"/requestBody/content/application~1json/schema", r.payload)
}

func (sp *spec) validate(pointer string, data []byte) error {
	schema, err := sp.schema(pointer)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

func (sp *spec) schema(pointer string) (*jsonschema.Schema, error) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	if schema := sp.schemas[pointer]; schema != nil {
		return schema, nil
	}
	schema, err := sp.compiler.Compile(specName + pointer)
	sp.schemas[pointer] = schema
	return schema, err
}
