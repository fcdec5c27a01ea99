package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"messrelay/internal/terminal"
)

const (
	firstHalf  = "tenants:\n  default:\n    timezone: UTC\n"
	secondHalf = "    approval: {hold: [{agent: cli}]}\n"
)

// isHeld asks, and reports whether the request needs approval and what its result complains of.
func (w *world) isHeld(intent string) (held bool, problems string) {
	w.t.Helper()
	r := jsonOf[terminal.Request](w.t, w.exits(0, "ask", "--no-wait", "--json", intent))
	return r.ApprovalRequired, strings.Join(r.Problems, "\n")
}

func (w *world) awaitComplaint(text string) {
	w.t.Helper()
	w.eventually("results say "+text, func() bool { return strings.Contains(w.succeeds("list", "--json"), text) })
}

func TestAnUnfinishedConfigLeavesTheLastGoodOne(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ text, complaint string }{
		"emptied":        {"", "is empty or missing"},
		"deleted":        {"", "is empty or missing"},
		"a comment":      {"# generated\n", "is empty or missing"},
		"no tenants yet": {"public_url: https://mess.example\ntenants:\n", "has lost its tenants"},
		"cut in a line":  {firstHalf + secondHalf[:20], "not valid YAML"},
		"still open":     {firstHalf, "is still being written"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "still open" && runtime.GOOS != "linux" {
				t.Skip("only Linux tells whether a file is being written")
			}
			w := newWorld(t)
			w.configure(firstHalf + secondHalf)
			w.succeeds("list")
			file, err := os.Create(filepath.Join(w.dir, "relay.yaml"))
			w.must(err)
			defer file.Close()
			_, err = file.WriteString(c.text)
			w.must(err)
			if name != "still open" {
				w.must(file.Close())
			}
			if name == "deleted" {
				w.must(os.Remove(file.Name()))
			}
			w.awaitComplaint(c.complaint)

			for when, end := range map[string]func(){"running": func() {}, "crashed": func() { w.crash() }, "stopped": func() { w.succeeds("stop") }} {
				end()
				if held, problems := w.isHeld("Unlock the door, " + when); !held || !strings.Contains(problems, c.complaint) {
					t.Errorf("%s: held is %t, and the problems are %q", when, held, problems)
				}
			}
			w.diagnose(1).has("failed config", c.complaint)

			w.configure("{}")
			w.eventually("the config is reloaded", func() bool { return strings.Contains(w.log(), "reloaded the config") })
			if held, problems := w.isHeld("Buy milk"); held || problems != "" {
				t.Errorf("with {}, held is %t, and the problems are %q", held, problems)
			}
		})
	}
}

func TestAReloadAppliesWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "MESS_LISTEN=")
	const listen = "listen: 127.0.0.1:0\n"
	w.configure(listen + firstHalf + secondHalf)
	w.succeeds("list")
	w.put("mess/words/bad.tmpl", `{{define "button.clam"}}x{{end}}`)
	for _, c := range []struct{ config, complaint string }{
		{"listen: localhost:0\n" + firstHalf, "listen or tls needs a restart"},
		{listen + "store: postgres://127.0.0.1:1/none\n" + firstHalf, "store needs a restart"},
		{listen + firstHalf + "    templates: words\n  lab: {}\n", "bad.tmpl"},
	} {
		w.configure(c.config)
		w.awaitComplaint(c.complaint)
		if held, _ := w.isHeld("Unlock the door despite " + c.complaint); !held {
			t.Errorf("part of this was applied:\n%s", c.config)
		}
	}
}
