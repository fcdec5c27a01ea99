package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"messrelay/internal/drivers"
	"messrelay/internal/terminal/preview"
	"messrelay/templates"
)

func (w *world) previews(args ...string) []preview.Card {
	w.t.Helper()
	return jsonOf[struct{ Cards []preview.Card }](w.t, w.exits(0, append([]string{"preview", "--json"}, args...)...)).Cards
}

func TestPreviewShowsSamplesOffline(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	contains(t, w.succeeds("preview"), "discord: pending", "slack: pending", "Is the garage door closed?", "[Claim] [Done] [Answer] [Ask] [Decline]")
	contains(t, w.succeeds("preview", "menu"), "[Saturday]")
	omits(t, w.succeeds("preview", "completed", "--platform", "slack"), "discord", "[Done]")
	contains(t, w.exits(2, "preview", "pendng").stderr, "pending")

	portuguese, err := filepath.Abs(moduleRoot + "/examples/templates/pt")
	w.must(err)
	cards := w.previews("all", "--templates", portuguese)
	if len(cards) != len(drivers.All.Chats())*len(templates.Samples()) {
		t.Fatalf("there are %d cards", len(cards))
	}
	contains(t, string(cards[0].Payload), `"embeds"`, "Assumir")
	contains(t, string(cards[1].Payload), `"blocks"`, "Assumir")
	w.wantUntouched()
}

func TestPreviewShowsAMessage(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	long := strings.Repeat("many words ", 1000) + "the end"
	cards := w.previews(w.put("batch.yaml", "- request: {intent: Feed the cat}\n- request: {intent: Read this, context: ["+long+"]}\n"), "--platform", "discord")
	if len(cards) != 2 || cards[0].Overflow != "" {
		t.Fatalf("the cards are %+v", cards)
	}
	contains(t, cards[1].Overflow, "the end")
	omits(t, string(cards[1].Payload), "the end")

	contains(t, w.piping("intent: Dinner?\noptions: [Soup, Tacos]", "preview", "-").is(t, 0).stdout, "[Soup] [Tacos]")
	contains(t, w.piping("intent: Then lock up\nconstraints: {depends_on: [2026-01-01-001]}", "preview", "-").is(t, 0).stdout, "Then lock up")
	contains(t, w.piping("query: capabilities", "preview", "-").is(t, 1).stderr, "no request")
	w.wantUntouched()
}

func TestPreviewUsesTheConfigsTemplates(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	r.put("mess/ours/words.tmpl", `{{define "button.claim"}}Mine{{end}}{{define "button.ask"}}Eh?{{end}}`)
	r.put("mess/theirs/button.claim.tmpl", "Dibs")
	r.configure(`
connections: {bot: {type: discord, token: "${MESS_DISCORD_TOKEN}"}}
tenants: {home: {templates: ours, channels: {chores: {id: "${MESS_DISCORD_CHANNEL}", templates: theirs}}}}`)
	contains(t, r.succeeds("preview"), "[Mine]", "[Eh?]")
	contains(t, r.succeeds("preview", "--channel", "chores"), "[Dibs]", "[Eh?]")
	contains(t, r.exits(1, "preview", "--channel", "chaos").stderr, `no channel "chaos"`)

	r.put("mess/ours/words.tmpl", "\n\n"+`{{define "card.title"}}{{.Intnet}}{{end}}`)
	contains(t, r.exits(1, "preview").stderr, "words.tmpl:3")
}
