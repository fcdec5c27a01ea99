package e2e

import (
	"fmt"
	"strings"

	"messrelay/internal/testing/sim"
)

// types runs a command, and returns the private answer with its links.
func (r *room) types(who sim.Person, channel, command string) string {
	r.t.Helper()
	r.await("the bot is connected", r.chat.Connected)
	before := len(r.chat.Private(who))
	r.must(r.chat.Command(r.ctx, who, channel, command))
	return r.answerTo(who, before)
}

func (r *room) answerTo(who sim.Person, before int) string {
	r.t.Helper()
	r.await(who.Name+" is answered", func() bool { return len(r.chat.Private(who)) > before })
	answer := r.chat.Private(who)[before]
	return strings.Join(append([]string{answer.Text}, answer.HiddenLinks...), " ")
}

func (w *world) awaitSuspended(tenant string, want bool) {
	w.t.Helper()
	w.eventually(fmt.Sprintf("%s is suspended: %t", tenant, want), func() bool {
		for line := range strings.Lines(w.succeeds("tenant", "list")) {
			if strings.HasPrefix(line, tenant+" ") {
				return strings.Contains(line, "suspended") == want
			}
		}
		return false
	})
}
