package e2e

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"messrelay/mess"
)

func TestTheInboxTakesQuotesAndPastedOrDroppedFiles(t *testing.T) {
	w := newWorld(t)
	phone, agent := w.phone(), w.agent()
	ref := agent.call("mess_request", wantsYesOrNo).field("ref")
	phone.signIn(ref)

	images := redImages(t)
	for i, event := range []string{`ClipboardEvent("paste", {clipboardData: data`, `DragEvent("drop", {dataTransfer: data`} {
		ignored := evaluate[bool](phone, fmt.Sprintf(`{
			const data = new DataTransfer();
			data.items.add(new File([Uint8Array.from(atob(%q), (c) => c.charCodeAt(0))], "メーター " + %q));
			document.getElementById("text-reply").dispatchEvent(new %s, bubbles: true, cancelable: true}));
		}`, base64.StdEncoding.EncodeToString(images[i].Data), images[i].Name, event))
		if ignored {
			t.Fatalf("the page ignored a %s", event)
		}
	}
	phone.write("reply", "> yes")
	phone.tap("Send the reply")
	phone.sees("Passed on")
	phone.until(`[...document.querySelectorAll("figure img")].filter((picture) => picture.naturalWidth === 24).length === 2`)
	phone.sees("メーター still.tif")
	agent.call("mess_status", args{"ref": ref}).has("status: claimed", "> yes", "メーター still.bmp", "メーター still.tif")

	phone.write("reply", "Okay.")
	phone.tap("Send the reply")
	phone.sees("Thank you!")
	agent.call("mess_status", args{"ref": ref}).has("status: completed", "confirmation: true")
}

func TestAPhoneWithoutJavaScript(t *testing.T) {
	w := newWorld(t)
	phone, link := w.phone(), w.signInLink().URL
	command(phone, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	phone.do(chromedp.Navigate(link), chromedp.SendKeys(chromedp.CSS("input[name=link]"), link))
	phone.tap("Sign in")
	phone.sees("Nothing needs you")

	phone.run("a sheet answers", func(w *world, phone *tab) {
		ref := phone.open("intent: Look at the oven")
		phone.tap("Answer")
		phone.touch("send-answer")
		phone.write("answer", "Off and cold")
		phone.tap("Send")
		phone.sees("Thank you!")
		w.wantSaid(ref, mess.Completed, "Off and cold")
	})
	phone.run("a button takes the reply box along", func(w *world, phone *tab) {
		ref := phone.open("intent: Turn the oven off")
		phone.touch("do-done")
		phone.write("reply", "It was off already")
		phone.tap("Done")
		phone.sees("Thank you!")
		w.wantSaid(ref, mess.Completed, "It was off already")
	})
	phone.run("a wrong value keeps the others", func(_ *world, phone *tab) {
		phone.open(meterForm)
		phone.tap("Fill in")
		phone.enter("field-0", "1042.5")
		phone.tap("No")
		phone.tap("Send")
		phone.sees("Rooms checked: pick at least one")
		phone.holds("field-0", "1042.5")
		phone.tap("Cellar")
		phone.tap("Send")
		phone.sees("Thank you!")
	})
}
