package setup

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"messrelay/config"
	"messrelay/internal/drivers"
	"messrelay/internal/terminal"
)

// Client tells a script how to give one MCP client the relay's tools: by running Text, or by
// putting it in File.
type Client struct {
	Name string `json:"name"`
	File string `json:"file,omitempty"`
	Text string `json:"text"`
}

// server is an MCP server as clients' files describe it.
type server struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

func clients(env config.Env) []Client {
	program, lasting := terminal.Executable()
	if !lasting {
		program = installedPath(env)
	}
	as := func(agent string) server {
		s := server{program, []string{"mcp"}, map[string]string{"MESS_AGENT_ID": agent}}
		for _, name := range []string{"MESS_DIR", "MESS_CONFIG", "MESS_TENANT"} {
			if value := config.Normalize(drivers.All, name, env(name)); value != "" {
				s.Env[name] = value
			}
		}
		return s
	}
	return []Client{
		{"Claude Desktop", "claude_desktop_config.json (Settings, Developer, Edit Config)", as("claude-desktop").file()},
		{"Claude Code", "", as("claude-code").command("claude mcp add mess --scope user")},
		{"Codex", "", as("codex").command("codex mcp add mess")},
		{"Cursor", "~/.cursor/mcp.json", as("cursor").file()},
	}
}

// installedPath is where "go install" puts this program.
func installedPath(env config.Env) string {
	home, _ := os.UserHomeDir() // Without one, the path is only an example.
	goPath := append(filepath.SplitList(env("GOPATH")), filepath.Join(home, "go"))[0]
	path := filepath.Join(cmp.Or(env("GOBIN"), filepath.Join(goPath, "bin")), "mess-relay")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	return path
}

func (s server) file() string {
	text, _ := json.Marshal(s) // Strings always encode.
	return `{"mcpServers": {"mess": ` + string(text) + "}}"
}

func (s server) command(add string) string {
	words := []string{add}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		words = append(words, "--env", terminal.Quote(name+"="+s.Env[name]))
	}
	return strings.Join(append(append(words, "--", terminal.Quote(s.Command)), s.Args...), " ")
}

// PrintNextStep says how to connect an agent.
func PrintNextStep(out *terminal.Screen) {
	if _, lasting := terminal.Executable(); !lasting {
		out.Line()
		out.Warnings("`go run` keeps no program for an agent to start, so first run: go install ./cmd/mess-relay")
	}
	out.Line()
	out.Line(terminal.Plain.Of("Next, connect an agent: "), terminal.Bold.Of(terminal.Command("connect", "claude")), terminal.Plain.Of(", or codex, gemini, cursor or claude-desktop."))
}
