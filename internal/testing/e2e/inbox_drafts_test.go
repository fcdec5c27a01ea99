package e2e

import (
	"os"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"messrelay/mess"
)

func TestNoTapGivesAnAnswerThatWasNotChosen(t *testing.T) {
	phone := newWorld(t).phone()
	phone.signIn()

	phone.run("on a new page", func(w *world, phone *tab) {
		ref := w.sendAsAgent("- request: {intent: Pick a drink, options: [Tea, Coffee]}")
		phone.tap("Pick a drink")
		phone.touch("do-option0")
		phone.until(settled)
		phone.touch("do-option1")
		phone.sees("Thank you!")
		w.wantSaid(ref, mess.Completed, "Coffee")
	})
	phone.run("as a sheet opens or closes", func(w *world, phone *tab) {
		ref := phone.open("intent: Pick a day, options: [Mon, Tue, Wed, Thu, Fri, Sat]")
		phone.write("reply", "After lunch")
		phone.tap("Decline")
		phone.touch("send-decline")
		phone.tap("Close")
		phone.until(`!document.querySelector("dialog[open]")`)
		phone.touch("send-reply")
		phone.tap("Choose one")
		phone.touch("do-option5")
		phone.tap("Thu")
		phone.sees("Thank you!")
		w.wantSaid(ref, mess.Completed, "Thu\nAfter lunch")
	})
	phone.run("as the buttons change", func(w *world, phone *tab) {
		ref := phone.open("intent: Sweep the yard")
		phone.tap("Claim")
		phone.sees("It's yours")
		phone.touch("do-done")
		phone.tap("Release")
		phone.sees("Released")
		phone.until(settled)
		w.succeeds("claim", ref)
		phone.sees("Can't do")
		phone.touch("do-done")
		phone.tap("Release")
		phone.sees("Released")
		w.wantSaid(ref, mess.Pending)
	})
}

func TestNothingTypedOrPickedIsLost(t *testing.T) {
	phone := newWorld(t).phone()
	phone.signIn()
	photo := encodePNG(t, garage())
	// filesChanged becomes a time once the browser has stored the photo.
	const hasPhoto = `document.querySelector(".dock .chip img")?.naturalWidth && /"filesChanged":\["\d/.test(Object.values(localStorage).join())`

	phone.run("to the list, a reload or a closed sheet", func(w *world, phone *tab) {
		ref := phone.open("intent: Mend the gate")
		phone.write("reply", "The hinge")
		phone.photograph("reply", "gate.png", photo)
		phone.until(hasPhoto)
		phone.open("intent: Mend the fence")
		phone.holds("text-reply", "")
		phone.tap("Inbox")
		phone.tap("Mend the gate")
		phone.tap("Ask")
		phone.write("ask", " is off")
		phone.tap("Close")
		phone.holds("text-reply", "The hinge is off")
		phone.do(chromedp.Reload())
		phone.until(hasPhoto)
		phone.tap("Claim")
		phone.tap("Can't do")
		phone.tap("Send")
		phone.until(`document.querySelector("#messages img")?.naturalWidth`)
		w.wantSaid(ref, mess.Failed, "The hinge is off")
		phone.until(`localStorage.length === 0`)
	})
	phone.run("to a question, or to Done after a closed sheet", func(w *world, phone *tab) {
		ref := phone.open("intent: Paint the shed")
		phone.photograph("reply", "shed.png", photo)
		phone.tap("Ask")
		phone.write("ask", "This one?")
		phone.tap("Send")
		phone.until(`document.querySelector("#messages img")?.naturalWidth && !document.body.ariaBusy`)
		w.sendAsAgent("- answer: {re: " + ref + ", value: That one}")
		phone.sees("That one")
		phone.tap("Can't do")
		phone.enter(evaluate[string](phone, `document.querySelector("dialog[open] textarea").id`), "Two coats")
		phone.tap("Close")
		phone.tap("Done")
		phone.sees("Thank you!")
		w.wantSaid(ref, mess.Completed, "This one?", "Two coats")
	})
	phone.run("to a stalled connection", func(w *world, phone *tab) {
		ref := phone.open("intent: Count the chairs")
		// The relay gets the reply, and its answer never arrives.
		command(phone, fetch.Enable, fetch.EnableParams{Patterns: []*fetch.RequestPattern{{URLPattern: "*/reply*", RequestStage: fetch.RequestStageResponse}}})
		phone.write("reply", "Four so far")
		phone.photograph("reply", "chairs.png", photo)
		phone.tap("Send the reply")
		phone.sees("Sending…")
		phone.until(`document.querySelector("#messages").innerText.includes("Four so far") && document.querySelector(".dock progress").checkVisibility()`)
		phone.until("passTime()")
		phone.sees("The relay did not answer")
		command(phone, fetch.Disable, cdp.Empty{})
		phone.tap("Try again")
		phone.sees("Passed on")
		phone.holds("text-reply", "")
		w.wantSaid(ref, mess.Claimed, "Four so far")
	})
	phone.run("to a photo that is cut short", func(w *world, phone *tab) {
		ref := phone.open("intent: Show me the door, response_hint: [image]")
		path := w.t.TempDir() + "/door.png"
		w.must(os.WriteFile(path, photo[:len(photo)/2], 0o600))
		phone.do(chromedp.SetUploadFiles(chromedp.CSS("#form-reply input[capture]"), []string{path}))
		phone.tap("Send the reply")
		phone.sees("Only part of door.png arrived")
		w.wantSaid(ref, mess.Pending)
	})
	phone.run("to a sign-in in another tab, but signing out clears it", func(w *world, phone *tab) {
		ref := phone.open("intent: Wind the clock")
		phone.write("reply", "Wound")
		other := w.openTab(phone.ctx)
		other.signIn("--as", "bo")
		command(phone, page.BringToFront, cdp.Empty{})
		phone.tap("Done")
		phone.sees("has since signed in as bo")
		command(other, page.BringToFront, cdp.Empty{})
		other.signIn()
		command(phone, page.BringToFront, cdp.Empty{})
		phone.tap("Done")
		phone.sees("Thank you!")
		w.wantSaid(ref, mess.Completed, "Wound")

		phone.write("reply", "The key is under the mat")
		phone.photograph("reply", "mat.png", photo)
		phone.until(hasPhoto)
		phone.tap("Inbox")
		phone.tap("Signed in as")
		phone.tap("Sign out")
		phone.sees("You are signed out")
		phone.signIn(ref)
		phone.tap("Send the reply")
		phone.sees("There is nothing to send yet")
	})
}
