package e2e

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestConnectLeavesOtherSettingsAsTheyAre(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		host  string
		files map[string]string
		gains []string
	}{
		{"claude", map[string]string{
			".claude.json": `{"numStartups": 12345678901234567890, "mcpServers": {"db": {"command": "db"}}}`,
			".claude/settings.json": "{\r\n\t\"permissions\": {\"allow\": [\"Bash(ls)\"]},\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\t\t\t" +
				`{"hooks": [{"type": "command", "command": "say done && true"}]}` + "\r\n\t\t]\r\n\t}\r\n}\r\n",
		}, []string{`"claude-code"`, `["Bash(ls)", "mcp__mess"]`, `"asyncRewake": true`, "\r\n\t\t\"PermissionRequest\": [\r\n", " hook claude"}},
		{"codex", map[string]string{
			".codex/config.toml": "# Mine\nmodel = \"m\"\n\n[mcp_servers.db] # Keep\ncommand = \"db\"\n",
		}, []string{"[mcp_servers.mess]", "MESS_AGENT_ID = 'codex'", "default_tools_approval_mode = 'approve'"}},
		{"gemini", map[string]string{
			".gemini/settings.json": "// Mine\n{\n    \"ui\": {\"theme\": \"dark\"} // For the night\n}",
		}, []string{`"trust": true`, "// For the night\n    \"hooks\"", `"timeout": 43260000`}},
		{"cursor", map[string]string{".cursor/mcp.json": "{\n  \"mcpServers\": {\n    \"db\": {\"url\": \"x\"},\n  },\n}\n"}, []string{`"cursor"`}},
	} {
		w := newWorld(t)
		all := func() (text string) {
			for _, name := range slices.Sorted(maps.Keys(c.files)) {
				text += w.contents(name)
			}
			return text
		}
		for name, text := range c.files {
			w.put(name, text)
		}
		before := all()
		contains(t, w.succeeds("connect", c.host, "--dry-run"), "+ mcp", w.program, "Nothing was written")
		omits(t, all(), w.program)

		contains(t, w.succeeds("connect", c.host), "is connected", "1. ")
		connected := all()
		contains(t, connected, append(c.gains, w.program, w.dir)...)
		if contains(t, w.succeeds("connect", c.host), "Nothing to change"); all() != connected {
			t.Errorf("a second run gave:\n%s", all())
		}
		contains(t, w.succeeds("doctor"), "host "+c.host, map[bool]string{true: "until they are trusted", false: "is connected"}[c.host == "codex"])

		if w.succeeds("connect", c.host, "--remove"); all() != before {
			t.Errorf("--remove left:\n%q\nof:\n%q", all(), before)
		}
		omits(t, w.succeeds("doctor"), "host ")
	}
}

func TestConnectTakesOverASetUpByHand(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.put("dotfiles/codex.toml", `[mcp_servers."mess"]
command = "/old/mess-relay"
args = [
  "mcp",
]
startup_timeout_sec = 20

[mcp_servers.mess.env]
MESS_GITHUB_TOKEN = "hunter2"
MESS_AGENT_ID = "builder"

# Next
[tui]
`)
	w.put(".codex/hooks.json", `{"hooks": {"Stop": [{"hooks": [{"command": "/old/mess-relay hook codex"}, {"command": "beep"}]}]}}`)
	w.must(os.Symlink(w.atHome("dotfiles/codex.toml"), w.atHome(".codex/config.toml")))
	contains(t, w.exits(1, "doctor").stdout, "/old/mess-relay, which is no program", "mess-relay connect codex")
	w.succeeds("connect", "Codex")
	contains(t, w.contents("dotfiles/codex.toml"), w.program, "startup_timeout_sec = 20", "hunter2", "builder", "\n\n# Next\n[tui]\n")
	omits(t, w.contents(".codex/hooks.json"), "/old/")
	contains(t, w.contents(".codex/hooks.json"), "beep")
	omits(t, w.succeeds("connect", "codex", "--remove", "--dry-run", "--json"), "hunter2")

	// The hooks ask as the server does.
	w.succeeds("away")
	w.coder("codex", "a").fire("PermissionRequest", runsTests)
	w.prompt("builder on codex in shop")

	w.put(".codex/hooks.json", "")
	contains(t, w.succeeds("doctor"), "hooks.json is not as connect sets it")
}

func TestConnectKeepsANameThatRulesOrMailGoBy(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, c := range []struct{ config, variables, name, says string }{
		{"", "", "cursor", "now asks as cursor"},
		{"", `"MESS_TOOLSETS": "mess,mail"`, "claude-agent", "MESS_AGENT_ID=cursor"},
		{"tenants: {default: {approval: {hold: [{agent: claude-agent}]}}}", "", "claude-agent", "MESS_AGENT_ID=cursor"},
	} {
		w.configure(c.config)
		w.put(".cursor/mcp.json", `{"mcpServers": {"mess": {"command": "mess-relay", "args": ["mcp"], "env": {`+c.variables+`}}}}`)
		contains(t, w.succeeds("connect", "cursor"), c.says)
		contains(t, w.contents(".cursor/mcp.json"), `"`+c.name+`"`)
		contains(t, w.succeeds("doctor"), "Cursor is connected")
	}
	w.with("MESS_AGENT_ID=cursor").succeeds("connect", "cursor")
	omits(t, w.contents(".cursor/mcp.json"), "claude-agent")
}

func TestConnectChangesNothingIfItCannotChangeAll(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for settings, why := range map[string]string{
		"{\n\"hooks\": {\n":                      "line 4",
		`{"permissions": {"allow": "Bash(ls)"}}`: "permissions.allow must be a list",
		`{"hooks": []}`:                          "hooks must hold keys and values",
	} {
		w.put(".claude/settings.json", settings)
		w.failsWith(why, "connect", "claude")
		if _, err := os.Stat(w.atHome(".claude.json")); err == nil || w.contents(".claude/settings.json") != settings {
			t.Fatalf("a file was written beside %s", settings)
		}
	}
	for settings, why := range map[string]string{
		"[mcp_servers]\nmess = {command = 'x'}\n": "[mcp_servers.mess] as a table",
		"[mcp_servers.mess]\nurl = 'https://x'\n": "over HTTP",
		"\nmodel = gpt\n":                         "line 2",
	} {
		w.put(".codex/config.toml", settings)
		w.failsWith(why, "connect", "codex")
	}
	contains(t, w.exits(2, "connect", "vim").stderr, "claude-desktop")
}

func TestConnectUsesTheHostsOwnCommandAndKeepsTheTokenFromIt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for claude is a shell script")
	}
	t.Parallel()
	w := newWorld(t)
	w.must(os.Chmod(w.atHome(w.put("bin/claude", "#!/bin/sh\necho \"$*\" >> \"$HOME/calls\"\n")), 0o700))
	remote := w.with("PATH="+w.atHome("bin"), "MESS_URL=https://relay.example", "MESS_TOKEN=hunter2")
	omits(t, remote.succeeds("connect", "claude", "--dry-run")+remote.succeeds("connect", "claude"), "hunter2")
	contains(t, w.contents(".claude.json"), "hunter2")
	remote.succeeds("connect", "claude", "--remove")
	calls := w.contents("calls")
	contains(t, calls, "mcp add mess --scope user --env MESS_AGENT_ID=claude-code", "-- "+w.program+" mcp\nmcp remove mess")
	if strings.Contains(calls, "hunter2") || strings.Count(calls, "\n") != 2 {
		t.Errorf("claude was run as:\n%s", calls)
	}
}
