package mcp

import (
	_ "embed"
	"slices"
	"strings"

	"messrelay/config"
)

// toolset is a group of tools, with what the server's instructions say of them.
type toolset struct {
	tools        []tool
	instructions string
}

var (
	//go:embed instructions.md
	generalInstructions string
	//go:embed instructions_mess.md
	messInstructions string
)

func (c *connection) offers(set config.Toolset) bool {
	if len(c.Toolsets) == 0 {
		return slices.Contains(config.DefaultToolsets(), set)
	}
	return slices.Contains(c.Toolsets, set)
}

// toolsets are in the order of their instructions. Clients cut those, so the
// user's own, which can be read again, come last.
func (c *connection) toolsets() []toolset {
	var sets []toolset
	if c.offers(config.MessTools) {
		sets = append(sets, toolset{c.messTools(), messInstructions})
	}
	if c.offers(config.DeliveryTools) {
		sets = append(sets, deliveryTools{c}.toolset())
	}
	if c.offers(config.MailTools) {
		if tools := (mailTools{connection: c, mail: c.Exchange}); c.handles == nil {
			sets = append(sets, tools.toolset())
		} else {
			sets = append(sets, c.handles.around(tools))
		}
	}
	if c.offers(config.NotifyTools) {
		sets = append(sets, notifyTools{c}.toolset())
	}
	return sets
}

func instructionsOf(sets []toolset) string {
	parts := []string{strings.TrimSpace(generalInstructions)}
	for _, set := range sets {
		if set.instructions != "" {
			parts = append(parts, strings.TrimSpace(set.instructions))
		}
	}
	return strings.Join(parts, "\n\n")
}
