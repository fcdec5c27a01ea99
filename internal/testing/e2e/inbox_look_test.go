package e2e

import (
	"image"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"messrelay/relay/requests"
)

// misfits lists what sticks out of a phone's screen, and controls too small for a thumb.
const misfits = `[...document.querySelectorAll("body *")].filter((e) => e.checkVisibility() && !e.closest(".skip, .unseen")).flatMap((e) => {
	const box = e.getBoundingClientRect();
	const control = e.matches("button, summary, textarea, input, a") && !e.closest(".words, .deliveries, .console :is(p, h2):has(a)") && !e.matches(".pick input, :active");
	return box.right > 390.5 || control && Math.min(box.width, box.height) < 43.5 ? [e.outerHTML.slice(0, 120)] : [];
})`

// TestTheInboxLooksRight also saves its screens, and the README's picture of
// them, in the folder $MESS_SCREENSHOTS.
func TestTheInboxLooksRight(t *testing.T) {
	w := newWorld(t)
	phone, house, shop := w.phone(), w.agent("MESS_AGENT_ID=house-agent"), w.agent("MESS_AGENT_ID=claude-code")
	request := func(a *agent, yaml string) string {
		a.call("mess", args{"message": "- request:\n" + yaml})
		return string(w.threads(requests.Query{})[0].Thread.Ref)
	}
	request(house, "    intent: هل وصلت الشحنة إلى المستودع؟\n    context: [رقم الطلب 4471 من المورد.]\n    response_hint: [confirmation]")
	later := request(house, "    intent: Put the bins out\n    constraints: {timing: {not_before: 9h}}")
	request(shop, "    intent: Read me the serial number on the back of the router\n    response_hint: [text]")
	dinner := request(house, "    intent: What should I order for dinner?\n    context: [The fridge is down to eggs and half a lemon. Delivery takes about 40 minutes.]\n    options: [Thai, Pizza, Nothing]\n    needed_by: 2h")
	door := request(house, "    intent: Is the garage door closed?\n    context: [Rain is due and the sensor is offline.]\n    response_hint: [image]")
	request(shop, "    intent: Press the reset button on the test rig\n    priority: urgent\n    needed_by: 20m")

	screens := map[string]image.Image{}
	look := func(name string) {
		t.Helper()
		phone.until(`[...document.images].every((i) => i.complete) && ` + settled)
		if evaluate[int](phone, "screen.width") == phoneWidth {
			for _, misfit := range evaluate[[]string](phone, misfits) {
				t.Errorf("%s: this does not fit a phone: %s", name, misfit)
			}
		}
		for _, scheme := range []string{"dark", "light"} {
			if os.Getenv("MESS_SCREENSHOTS") != "" {
				screens[name+"-"+scheme] = phone.screenshot(scheme)
			}
		}
	}
	visit := func(ref string) { phone.visit("/requests/" + ref) }

	phone.do(chromedp.Navigate(w.signInLink("--as", "Ana", "--admin").URL))
	look("signin")
	phone.tap("Sign in")
	phone.tap("Is the garage door closed?")
	phone.tap("Claim")
	phone.tap("Ask")
	phone.write("ask", "The house or the workshop?")
	phone.tap("Send")
	phone.sees("Your question went to")
	phone.until(`!document.body.ariaBusy`)
	house.call("mess_answer", args{"ref": door, "answer": "The house, please."})
	phone.sees("The house, please.")
	look("held")
	phone.tap("Inbox")
	phone.sees("Put the bins out")
	look("list")
	phone.do(chromedp.Navigate(w.daemon().URL + "/?q=zebra"))
	phone.sees("No request has the words “zebra”.")
	visit(dinner)
	look("options")
	visit(later)
	phone.sees("Withheld")
	look("withheld")
	visit(door)
	phone.tap("Done")
	phone.write("done", "Closed and locked.")
	phone.photograph("done", "garage.png", encodePNG(t, garage()))
	look("form")
	phone.tap("Send")
	phone.until(`document.querySelector("#messages img")?.naturalWidth`)
	look("done")
	visit(request(shop, "    {"+deployment+", approvals: 1}"))
	look("details")
	phone.open(meterForm)
	phone.tap("Fill in")
	look("fields")
	phone.visit("/")
	phone.tap("Signed in as")
	look("account")
	phone.tap("I'm away")
	phone.sees("You're away")
	look("away")
	w.coder("claude", "0e367141").fire("PermissionRequest", `"tool_name": "Bash",
		"tool_input": {"command": "git push --force-with-lease origin retry-backoff", "description": "Push the rebased branch"},
		"permission_suggestions": [{"type": "addRules", "rules": [{"toolName": "Bash", "ruleContent": "git push *"}], "behavior": "allow"}]`)
	phone.tap("Run a command")
	phone.sees("Deny")
	look("prompt")
	phone.do(chromedp.EmulateViewport(1200, phoneHeight))
	visit(dinner)
	look("desktop")

	if folder := os.Getenv("MESS_SCREENSHOTS"); folder != "" {
		screens["inbox"] = fewColours(sideBySide(screens["prompt-light"], screens["details-light"], screens["done-dark"]))
		screens["others"] = sideBySide(screens["signin-light"], screens["options-dark"], screens["form-light"], screens["withheld-light"])
		screens["terms"] = sideBySide(screens["fields-dark"], screens["account-light"], screens["away-dark"], screens["list-light"])
		w.must(os.MkdirAll(folder, 0o755))
		for name, screen := range screens {
			w.must(os.WriteFile(filepath.Join(folder, name+".png"), encodePNG(t, screen), 0o644))
		}
	}
}
