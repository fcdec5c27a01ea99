package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/drivers"
)

var recordPromises = flag.Bool("record", false, "add what is new to the lists in testdata/promised")

func TestNothingPromisedIsDropped(t *testing.T) {
	t.Parallel()
	for name, list := range map[string]func(*world) []string{
		"tools": promisedTools, "commands": promisedCommands, "routes": promisedRoutes, "variables": promisedVariables,
		"config": promisedConfigKeys, "templates": promisedTemplateNames,
		"results": promisedToolResults, "json": promisedJSONObjects,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, path := newWorld(t), filepath.Join("testdata", "promised", name+".txt")
			promised := strings.FieldsFunc(readFile(t, path), func(r rune) bool { return r == '\n' || r == '\r' })
			offered, missing := list(w), without
			if name == "json" {
				missing = withoutObjects // An object may gain keys.
			}
			if dropped := missing(promised, offered); len(dropped) > 0 {
				t.Errorf("programs rely on these, in %s; put them back:\n%s", path, strings.Join(dropped, "\n"))
			}
			if added := missing(offered, promised); *recordPromises {
				all := slices.Compact(slices.Sorted(slices.Values(append(promised, added...))))
				w.must(os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o600))
			} else if len(added) > 0 {
				t.Errorf("these are new; to promise them, run go test ./internal/testing/e2e -run Promised -record\n%s", strings.Join(added, "\n"))
			}
		})
	}
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(line string) bool { return slices.Contains(some, line) })
}

// sources returns the project's files that fit a glob, but not tests.
func (w *world) sources(glob string) []string {
	paths, err := filepath.Glob(filepath.Join(moduleRoot, glob))
	w.must(err)
	return slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") })
}

// captures returns what a pattern's groups match in some sources.
func (w *world) captures(glob, pattern string) (all []string) {
	for _, path := range w.sources(glob) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(readFile(w.t, path), -1) {
			all = append(all, strings.Join(match[1:], ""))
		}
	}
	return all
}

// promisedTools says which arguments are optional, since to require one later breaks callers.
func promisedTools(w *world) (all []string) {
	for _, tool := range w.agent("MESS_TOOLSETS=" + everyToolset).offered() {
		var schema struct {
			Properties map[string]json.RawMessage
			Required   []string
		}
		encoded, err := json.Marshal(tool.InputSchema)
		w.must(err)
		w.must(json.Unmarshal(encoded, &schema))
		all = append(all, tool.Name)
		for name := range schema.Properties {
			if all = append(all, tool.Name+" "+name); !slices.Contains(schema.Required, name) {
				all = append(all, tool.Name+" "+name+" is optional")
			}
		}
	}
	return all
}

func promisedCommands(w *world) []string { return commandsUnder(w) }

var (
	flagInHelp    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)`)
	commandInHelp = regexp.MustCompile(`(?m)^  ([\w-]+) `)
)

func commandsUnder(w *world, path ...string) []string {
	help := w.succeeds(slices.Concat(path, []string{"--help"})...)
	name := strings.TrimSpace("mess-relay " + strings.Join(path, " "))
	all := []string{name}
	_, flags, _ := strings.Cut(help, "\nFlags:\n")
	for _, match := range flagInHelp.FindAllStringSubmatch(flags, -1) {
		for _, spelling := range without(match[1:], []string{"", "-h", "--help"}) {
			all = append(all, name+" "+spelling)
		}
	}
	_, commands, _ := strings.Cut(help, "\nAvailable Commands:\n")
	commands, _, _ = strings.Cut(commands, "\n\n")
	for _, match := range commandInHelp.FindAllStringSubmatch(commands, -1) {
		all = append(all, commandsUnder(w, slices.Concat(path, match[1:])...)...)
	}
	return all
}

// promisedRoutes finds those outside the tenants' table in the source, as a ServeMux cannot be listed.
func promisedRoutes(w *world) (all []string) {
	for _, route := range api.Routes() {
		all = append(all, route.Pattern())
	}
	for _, server := range []string{"api", "daemon", "inbox"} {
		all = append(all, w.captures("internal/"+server+"/*.go", `"((?:GET|POST) /\S*)"|Handle\("(/\w+)"|Path += "(/api/\S+)"`)...)
	}
	return all
}

func promisedVariables(w *world) (all []string) {
	for _, v := range config.Variables(drivers.All) {
		all = append(all, v.Name)
	}
	_, err := config.LoadClient(func(name string) string {
		if strings.HasPrefix(name, "MESS_") || strings.HasPrefix(name, "NOTIFY_") {
			all = append(all, name)
		}
		return map[string]string{"HOME": w.dir, "USERPROFILE": w.dir}[name]
	})
	w.must(err)
	return all
}

// promisedConfigKeys reads the schema, which a test of config holds to the keys that are read.
func promisedConfigKeys(w *world) (all []string) {
	type definition struct{ Properties map[string]json.RawMessage }
	var schema struct {
		definition
		Definitions map[string]definition `json:"$defs"`
	}
	w.must(json.Unmarshal([]byte(readFile(w.t, moduleRoot, "docs", "config.schema.json")), &schema))
	schema.Definitions["file"] = schema.definition
	for name, d := range schema.Definitions {
		for key := range d.Properties {
			all = append(all, fmt.Sprintf("%s: %s", name, key))
		}
	}
	return all
}

func promisedTemplateNames(w *world) []string {
	return append(w.captures("templates/defaults/*.tmpl", `\{\{-? *define "([^"]+)"`), promisedTemplateData(w)...)
}

// promisedTemplateData spells each field that a template can reach, as in ".Answer.Text".
func promisedTemplateData(w *world) []string {
	structs := w.structsIn("templates")
	var under func(prefix, name string) []string
	under = func(prefix, name string) (all []string) {
		for _, f := range structs[name] {
			path := prefix + "." + f.name
			all = append(append(all, path), under(path, f.element)...)
		}
		return all
	}
	return under("", "data")
}
