package e2e

import (
	"fmt"
	"strings"
	"testing"

	"messrelay/internal/testing/sim/discordsim"
	"messrelay/relay/auth"
)

func TestAReloadDropsNoWaitAndABadOneChangesNothing(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	_, token := r.variable("_TOKEN")
	r.configure(r.discordConfig(token, r.chat.Channel()))
	agent := r.bare.agent()
	ref := agent.ask("Feed the cat")
	r.card(ref)
	r.await("the bot is connected", r.chat.Connected)
	waited := agent.beginWait(ref)

	r.configure("tenents: {}")
	r.eventually("the bad reload is reported", func() bool {
		return strings.Contains(agent.call("mess_status", args{}).text, "tenents")
	})
	contains(t, r.log(), "tenents")
	r.card(agent.ask("Mow the lawn"))

	garden := r.chat.AddChannel("garden")
	r.configure(r.discordConfig(token, r.chat.Channel()) + fmt.Sprintf("      garden: {connection: bot, id: %q}\n", garden))
	r.eventually("the config is reloaded", func() bool { return strings.Contains(r.log(), "reloaded the config") })
	r.cardIn(garden, agent.ask("Water the roses"))
	r.click(r.card(ref), "Done")
	if text := waited().has("status: completed").text + agent.call("mess_status", args{}).text; strings.Contains(text, "tenents") {
		t.Errorf("the mended mistake is still reported:\n%s", text)
	}
	if stats := r.chat.(*discordsim.Server).GatewayStats(); stats.Identifies != 1 || stats.Resumes != 0 {
		t.Errorf("the bot connected again: %+v", stats)
	}
	r.wantStarts(1)
}

func TestAChangedTemplateIsTakenAndABadOneChangesNothing(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	r.put("mess/ours/words.tmpl", `{{define "button.claim"}}Mine{{end}}`)
	r.put("mess/theirs/notes.txt", "not a template")
	r.configure(`
connections: {bot: {type: discord, token: "${MESS_DISCORD_TOKEN}"}}
tenants: {home: {templates: ours, channels: {chores: {id: "${MESS_DISCORD_CHANNEL}", templates: theirs}}}}`)
	agent := r.with("MESS_TENANT=home").agent()
	agent.ask("Feed the cat")

	r.put("mess/ours/words.tmpl", `{{define "button.clam"}}Dibs{{end}}`)
	r.eventually("the mistake is reported", func() bool { return strings.Contains(agent.call("mess_status", args{}).text, "words.tmpl:1") })
	r.click(r.card(agent.ask("Mow the lawn")), "Mine")

	for i, change := range [][3]string{
		{"ours/words.tmpl", `{{define "button.claim"}}Dibs{{end}}`, "Dibs"},
		{"theirs/button.claim", "Me!", "Me!"},
	} {
		r.put("mess/"+change[0], change[1])
		r.eventually("the change is taken", func() bool { return strings.Count(r.log(), "reloaded the config") > i })
		r.click(r.card(agent.ask("Wash the "+change[0])), change[2])
	}
	r.wantStarts(1)
}

func TestATenantGoesAndComesBackWithItsData(t *testing.T) {
	h := newHub(t, twoTenants)
	token, lab := h.token("home", auth.TokenSpec{Name: "house"}), h.remote(h.token("lab", auth.TokenSpec{Name: "robot"}))
	ref := h.specimen(token, "door").ref
	waited := lab.beginWait(lab.ask("Is the laser off?"))
	for _, step := range []struct {
		config string
		status int
	}{{"tenants: {lab: {}}", 401}, {twoTenants, 200}} {
		h.configure(step.config)
		h.eventually("the config is taken", func() bool { return h.rest(token, "GET", "/requests/"+ref, "").status == step.status })
	}
	h.succeeds("done", "--tenant", "lab", "last")
	waited().has("status: completed")

	h.configure("tenants: {home: {}, lab: {timezone: " + private + "}}")
	h.eventually("the owner hears of the mistake", func() bool {
		return strings.Contains(h.rest(h.daemon().OwnerToken, "GET", "/threads", "").body, "lab.timezone")
	})
	if body := h.rest(token, "GET", "/threads", "").body; strings.Contains(body, "lab") {
		t.Errorf("home hears of lab's config:\n%s", body)
	}
}
