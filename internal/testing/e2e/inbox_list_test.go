package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"messrelay/mess"
)

// topRow waits until a text is in the first row of the list.
func (b *tab) topRow(text string) {
	b.w.t.Helper()
	b.until(fmt.Sprintf(`document.querySelector(".row").innerText.includes(%q)`, text))
}

func TestWhatNeedsMeIsOnTop(t *testing.T) {
	t.Run("bbolt", func(t *testing.T) { checkLists(newWorld(t).phone()) })
	t.Run("PostgreSQL", func(t *testing.T) { checkLists(newFleet(t, 1, "").phone()) })
}

func checkLists(phone *tab) {
	phone.signIn()

	phone.run("a note, with no chat", func(w *world, phone *tab) {
		ref := strings.TrimSpace(w.succeeds("send", "The café's backup has finished"))
		phone.topRow("New note")
		phone.tap("The café's backup")
		phone.write("reply", "Thanks")
		phone.tap("Send the reply")
		phone.sees("Passed on")
		w.wantSaid(ref, mess.Completed, "Thanks")
		phone.tap("Inbox")
		phone.sees("Nothing needs you")
		phone.do(chromedp.SendKeys(chromedp.CSS("input[name=q]"), "cafe\r"))
		phone.topRow("café")
	})
	phone.run("a follow-up on a finished request", func(w *world, phone *tab) {
		ref := phone.open("intent: Feed the cat")
		phone.tap("Done")
		phone.tap("Inbox")
		phone.sees("Nothing needs you")
		w.sendAsAgent("- answer: {re: " + ref + ", value: And the fish too}")
		phone.topRow("New message")
		phone.tap("Feed the cat")
		phone.sees("And the fish too")
	})
	phone.run("what was finished last", func(w *world, phone *tab) {
		first := w.sendAsAgent("- request: {intent: Asked first}")
		w.sendAsAgent("- cancel: {re: " + w.sendAsAgent("- request: {intent: Asked second}") + "}")
		phone.visit("/requests/" + first)
		phone.tap("Done")
		phone.tap("Inbox")
		phone.tap("Finished")
		phone.topRow("Asked first")
		phone.tap("Notes")
		phone.topRow("café")
	})
	phone.run("an urgent request, and my place in a long list", func(w *world, phone *tab) {
		phone.visit("/")
		urgent := w.sendAsAgent("- request: {intent: Shut the valve, priority: urgent}")
		for bed := range 3 {
			var plants string
			for i := range 20 {
				plants += fmt.Sprintf("- request: {intent: Water plant %d of bed %d}\n", i, bed)
			}
			w.sendAsAgent(plants)
		}
		phone.until(`document.querySelector("#more")`)
		phone.topRow("Shut the valve")
		w.succeeds("claim", urgent, "--as", "bo")
		phone.topRow("Water plant")

		const top = `document.querySelector(".rows").scrollTop`
		phone.until(top + " = 700")
		phone.tap("Water plant")
		phone.tap("Done")
		phone.tap("Inbox")
		phone.until(`!document.body.dataset.ref && ` + top + " === 700")
		phone.tap("Urgent")
		phone.topRow("Shut the valve")
		phone.lacks("Water plant")
	})
}

func TestThePageTellsWhoIAmAndWhatICanDo(t *testing.T) {
	w := newWorld(t)
	w.configure("tenants:\n  default: {approval: {hold: [{capability: money}]}}\n  lab: {}\n")
	phone := w.phone()

	phone.run("the link of ask lets the owner approve, and Refuse takes a reason", func(w *world, phone *tab) {
		phone.do(chromedp.Navigate(regexp.MustCompile(`http\S+`).FindString(w.run("ask", "Feed the cat", "--no-wait").stderr)))
		phone.tap("Sign in")
		phone.sees("Feed the cat")
		ref := phone.open("intent: Buy a pony, requires: money")
		phone.tap("Refuse")
		phone.write("refuse", "No stable")
		phone.tap("Send")
		phone.sees("Refused.")
		w.wantSaid(ref, mess.Declined, "No stable")
	})
	phone.run("a used link of another tenant opens nothing", func(w *world, phone *tab) {
		used := w.signInLink("--tenant", "lab", w.post("Rinse the flasks", "--tenant", "lab")).URL
		phone.do(chromedp.Navigate(used))
		phone.tap("Sign in")
		phone.sees("Rinse the flasks")
		phone.signIn("--as", "Ana")
		phone.do(chromedp.Navigate(used))
		phone.sees("That link has been used")
	})
	phone.run("Ana is ana, and only she gets the holder's buttons", func(w *world, phone *tab) {
		command(phone, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Tokyo"})
		ref := phone.open("intent: Shut the gate")
		w.succeeds("claim", ref, "--as", "bo")
		phone.sees("Claimed by bo")
		phone.lacks("Release", "Can't do", "Answer")

		phone.open("intent: Is it locked, response_hint: [confirmation]")
		phone.tap("Yes")
		phone.sees("Thank you!")
		phone.until(`document.querySelector("#messages").innerText.includes("Yes")`)
		phone.lacks("Yes\nYes", "confirmation")
		phone.until("passTime()")
		phone.lacks("Thank you!")

		w.succeeds("claim", phone.open("intent: Pick one, options: [Left, Right]"), "--as", "ana")
		phone.sees("Yours")
		if text := evaluate[string](phone, "document.body.innerText"); strings.Count(text, "Left") != 1 {
			w.t.Errorf("an option shows more than once in:\n%s", text)
		}
		phone.tap("Send the reply")
		phone.sees("There is nothing to send yet")
		phone.tap("Give a time")
		phone.lacks("nothing to send")
		phone.write("eta", "20m")
		phone.tap("Send")
		phone.sees("expects to finish by")
		phone.until(`document.querySelectorAll("#messages li:last-child time").length === 2`)
		phone.lacks("UTC")
	})
	phone.run("a banner covers nothing", func(w *world, phone *tab) {
		w.succeeds("stop")
		phone.sees("The relay cannot be reached")
		phone.until(`document.querySelector("#offline").getBoundingClientRect().bottom <= document.querySelector("#request-top").getBoundingClientRect().top`)
	})
}
