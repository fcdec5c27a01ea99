package hosts

import (
	"path/filepath"

	"messrelay/config"
)

func cursor() *Host {
	return &Host{
		Name: "cursor", Title: "Cursor", Agent: "cursor", client: "cursor",
		files:      func(config.Env) (string, string) { return filepath.Join(inHome(".cursor"), "mcp.json"), "" },
		serversKey: "mcpServers",
		steps:      []string{"Restart Cursor.", "When it first asks about a mess tool, add that to its allowlist."},
	}
}
