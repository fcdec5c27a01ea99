package e2e

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/prompts"
	"messrelay/relay/requests"
)

const (
	deployment = `intent: Ship the retry change, details: "Retries **back off** now. See [the plan](https://plans.example/7).\n\n` +
		"```diff\\n@@ -4,2 +4,2 @@\\n for range attempts {\\n-\\tsleep(time.Second)\\n+\\tsleep(backoff.For(`api`))\\n```" +
		`\n\n| Zone | Hosts | Tests |\n|-|-|-|\n| West | 4 | pass |\n| East | 6 | pass |"`
	meterForm = `intent: Read the water meter, fields: [{name: reading, label: Reading, type: number, min: 0}, {name: leaking, label: Is it leaking, type: boolean},
		{name: rooms, label: Rooms checked, type: choices, options: [Kitchen, Cellar]}, {name: day, label: Read on, type: date, required: false},
		{name: unit, label: Unit, type: choice, options: [m3, litres], default: m3}]`
)

// askPermission asks to run a command, as a coding agent's hook does.
func (w *world) askPermission(command string) <-chan prompts.Decision {
	agent, decided := w.agentClient(), make(chan prompts.Decision, 1)
	go func() {
		decision, _ := ops.Prompt.Call(w.ctx, agent, prompts.Prompt{
			Kind: mess.PermissionPrompt, Title: "Run a command", Code: command, Folder: "/srv/shop", OnlyAway: true, Timeout: time.Minute,
		})
		decided <- decision
	}()
	return decided
}

func TestTheInboxTakesDetailsFormsApprovalsAndPrompts(t *testing.T) {
	w := newWorld(t)
	w.configure("tenants:\n  default:\n    executors: {ana: {name: Ana}, ben: {name: Ben}}\n    prompts: {answered_by: [ana]}\n")
	phone := w.phone()
	phone.signIn("--as", "ANA")

	phone.run("details, fenced code and pictures", func(w *world, phone *tab) {
		phone.open(strings.Replace(deployment, "now.", "now. ![chart](/chart.png)", 1) + ", context: [\"```\\nls *_a_*\\n```\", {image: \"data:image/png;base64," + base64.StdEncoding.EncodeToString(encodePNG(w.t, garage())) + "\"}]")
		phone.sees("the plan (https://plans.example/7)")
		phone.until(`document.querySelector("pre").textContent === "ls *_a_*\n" && document.querySelector("strong").textContent === "back off"`)
		phone.until("document.querySelector('.added').textContent === '+\\tsleep(backoff.For(`api`))\\n'")
		phone.until(`document.querySelector("#context img").naturalWidth && document.querySelectorAll("#card img").length === 1`)
		phone.until(`[...document.querySelectorAll(".prose a")].every((a) => a.href === a.textContent)`)
	})
	phone.run("a form", func(w *world, phone *tab) {
		ref := phone.open(meterForm)
		phone.tap("Fill in")
		phone.enter("field-0", "1.042")
		phone.tap("No")
		phone.tap("Send")
		phone.sees("Rooms checked: pick at least one")
		phone.until(`document.activeElement.name === "field-2"`)
		w.wantSaid(ref, mess.Pending)
		phone.visit("/requests/" + ref)
		phone.tap("Fill in")
		phone.tap("Cellar")
		phone.tap("Send")
		phone.sees("Thank you!")
		view, err := ops.Get.Call(w.ctx, w.owner(), requests.Lookup{Ref: ref})
		w.must(err)
		if got := string(view.Thread.Values().PlainJSON()); got != `{"reading":1.042,"leaking":false,"rooms":["Cellar"],"unit":"m3"}` {
			w.t.Errorf("the values are %s", got)
		}
	})
	phone.run("a request for someone else", func(_ *world, phone *tab) {
		phone.open("intent: Sign the lease, to: ben")
		phone.sees("Sign the lease")
		phone.until(`!document.querySelector(".dock :is(.answers, .buttons) .button, .dock textarea")`)
	})
	phone.run("approvals", func(w *world, phone *tab) {
		ref := phone.open("intent: Drop the old table, approvals: 2")
		phone.tap("Approve")
		phone.sees("1 of 2 approvals: Ana")
		phone.until(`!document.querySelector("[id^=do-approve]")`)
		phone.tap("Withdraw")
		phone.sees("0 of 2 approvals")
		phone.tap("Reject")
		phone.write("reject", "Billing reads it")
		phone.tap("Send")
		phone.sees("Rejected by Ana")
		w.wantSaid(ref, mess.Declined, "Billing reads it")
	})
	phone.run("a prompt, while away", func(w *world, phone *tab) {
		phone.visit("/")
		phone.tap("Signed in as")
		phone.tap("I'm away")
		phone.sees("You're away")
		decided := w.askPermission(strings.Repeat("echo "+strings.Repeat("x", 80)+"\n", 30) + "rm -rf \u202ebuild")
		phone.tap("Run a command")
		phone.sees("rm -rf ⟨U+202E⟩build")
		phone.until(`[document.querySelector("pre")].every((code) =>
			code.scrollWidth <= code.clientWidth && document.querySelector("#do-allow").getBoundingClientRect().top > code.getBoundingClientRect().bottom)`)
		phone.write("reply", "x")
		phone.tap("Allow")
		phone.sees("Nothing was allowed")
		phone.write("reply", "\b")
		phone.tap("Allow")
		if decision := <-decided; decision.Outcome != prompts.Allowed {
			w.t.Errorf("the decision is %+v", decision)
		}
		phone.tap("Inbox")
		phone.tap("I'm back")
		phone.until(`document.querySelector("#leave")`)
	})
}
