package hosts

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/requests"
)

// Agent is the MCP server's side of a host. It implements mcp.Host.
type Agent struct {
	state      state
	connection string
	mu         sync.Mutex
}

// NewAgent takes the ID of the server's connection to the relay.
func NewAgent(client config.Client, connection string) *Agent {
	return &Agent{state: stateOf(client), connection: connection}
}

// Workplace names the conversation as the host's hooks do. Without hooks, it goes by the connection.
func (a *Agent) Workplace(client, conversation string) requests.Workplace {
	h := find(func(h *Host) bool { return strings.HasPrefix(client, h.client) })
	if h == nil {
		return requests.Workplace{}
	}
	if parent := load[process](a.state.processFile(os.Getppid())); conversation == "" && parent.Host == h.Name {
		conversation = parent.Conversation
	}
	folder, _ := os.Getwd() // Without it, cards name no project.
	return h.workplace(os.Getenv, folder, cmp.Or(conversation, strings.ToLower(a.connection)))
}

func (h *Host) workplace(env config.Env, folder, conversation string) requests.Workplace {
	at := requests.Workplace{Host: h.Agent, Conversation: conversation}
	// A hook's folder follows the agent's cd, and a desktop app starts its servers in the root.
	if folder = cmp.Or(env(h.projectVariable), folder); filepath.Dir(folder) != folder && folder != "" {
		at.Project = filepath.Base(folder)
	}
	return at
}

// Shown adds to what earlier servers of the conversation have noted.
func (a *Agent) Shown(at requests.Workplace, revisions map[mess.Ref]int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	path := a.state.shownFile(at.Conversation)
	for ref, revision := range load[shown](path).Revisions {
		revisions[ref] = max(revisions[ref], revision)
	}
	return a.state.write(path, shown{a.connection, revisions})
}
