// Package hosts fits the relay to the programs that run coding agents.
//
// Each host has a file for what is particular to it. They share connect.go, which edits
// their settings; hook.go, which answers their hooks; and wake.go, which starts a turn for
// an answer. An agent's hooks and its MCP server are separate processes, which meet in the
// files of state.go.
package hosts

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"messrelay/config"
	"messrelay/internal/hosts/settings"
)

// serverName is what hosts call the relay's MCP server.
const serverName = "mess"

// Host is a program that runs an agent.
type Host struct {
	// Name is what commands take, Title what people call it, and Agent the name that it asks under.
	Name, Title, Agent string
	// client starts the name that it gives itself over MCP.
	client string
	// projectVariable names the folder that it works in, if a variable does.
	projectVariable string

	// files says where it keeps its MCP servers, under serversKey, and its hooks.
	files      func(config.Env) (servers, hooks string)
	serversKey string
	// serverOptions and allowRule let the relay's tools run without a prompt. The rule goes in
	// permissions.allow, beside the hooks.
	serverOptions settings.Table
	allowRule     string
	// add and remove are the arguments of its own command, where it has one.
	add    func(server) []string
	remove []string
	// steps are what the user must do after connecting, and check returns what is still undone.
	steps []string
	check func(config.Env) (problem string)

	hooks []hookSpec
	// timeoutUnit is what its hooks' timeouts are counted in.
	timeoutUnit time.Duration
}

// hookSpec is one event that the relay hooks.
type hookSpec struct {
	event, matcher string
	run            func(*hook, context.Context) error
	// waits gives it as long as a prompt may stay open.
	waits bool
	// rewakes runs it in the background, from where it can start a turn.
	rewakes bool
}

// All returns the hosts.
func All() []*Host { return []*Host{claude(), codex(), gemini(), cursor(), claudeDesktop()} }

// Named returns the host with a name or an agent's name, or nil.
func Named(name string) *Host {
	return find(func(h *Host) bool { return strings.EqualFold(name, h.Name) || strings.EqualFold(name, h.Agent) })
}

func find(matches func(*Host) bool) *Host {
	all := All()
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i]
	}
	return nil
}

// HasHooks reports whether the relay can answer the host's prompts.
func (h *Host) HasHooks() bool { return len(h.hooks) > 0 }

func inHome(name string) string {
	home, _ := os.UserHomeDir() // Connect refuses to go on without one.
	return filepath.Join(home, name)
}

// server is the relay as a host's settings describe it.
type server struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	URL     string            `json:"url"`
	HTTPURL string            `json:"httpUrl"`
}

func (s server) isRelay() bool { return slices.Equal(s.Args, []string{"mcp"}) }

func (h *Host) server(env config.Env) (server, error) {
	type ours struct{ Mess server }
	var file struct {
		Servers ours `json:"mcpServers" toml:"mcp_servers"`
	}
	path, _ := h.files(env)
	err := settings.Read(path, &file)
	return file.Servers.Mess, err
}

// environment is what the host gives the server. Hooks read it from the host's settings, so
// that the two cannot disagree and no hook's command holds a token.
func (h *Host) environment(env config.Env, s server) config.Env {
	return func(name string) string {
		value := s.Env[name]
		if strings.Contains(value, "${") || strings.HasPrefix(value, "$") {
			value = os.Expand(value, env)
		}
		if name == "MESS_AGENT_ID" {
			return cmp.Or(value, env(name), h.Agent)
		}
		return cmp.Or(value, env(name))
	}
}
