package hosts

import (
	"os"
	"path/filepath"

	"messrelay/config"
)

func claudeDesktop() *Host {
	return &Host{
		Name: "claude-desktop", Title: "Claude Desktop", Agent: "claude-desktop", client: "claude-ai",
		files: func(config.Env) (string, string) {
			dir, _ := os.UserConfigDir() // Connect refuses to go on without a home.
			return filepath.Join(dir, "Claude", "claude_desktop_config.json"), ""
		},
		serversKey: "mcpServers",
		steps:      []string{"Quit Claude Desktop and start it again.", "When it first asks about a mess tool, choose Always allow."},
	}
}
