package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"messrelay/internal/testing/sim/discordsim"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func TestAPhoneAnswersAWaitingAgent(t *testing.T) {
	w := newWorld(t)
	phone, agent := w.phone(), w.agent()
	phone.signIn("--as", "Ana")
	phone.sees("Nothing needs you")

	ref := agent.call("mess_request", args{"intent": "Is the garage door closed?", "response_hints": []string{"image"}}).field("ref")
	phone.tap("Is the garage door closed?")
	waited := agent.beginWait(ref)
	phone.tap("Claim")
	waited().has("status: claimed", "Ana")

	waited = agent.beginWait(ref)
	phone.tap("Ask")
	phone.write("ask", "The left or the right one?")
	phone.tap("Send")
	waited().has("status: needs_input", "The left or the right one?")
	phone.sees("Your question went to")

	phone.write("reply", "On my w")
	agent.call("mess_answer", args{"ref": ref, "answer": "The left one."})
	phone.until(`document.querySelector("#messages").innerText.includes("The left one.")`)
	phone.do(chromedp.KeyEvent("ay"))
	if typed := evaluate[string](phone, "document.activeElement.value"); typed != "On my way" {
		t.Errorf("after a live update the focus is on %q, want the reply being typed", typed)
	}
	contains(t, evaluate[string](phone, `document.querySelector("#announcer[aria-live=polite]").textContent`), "The left one.")

	waited = agent.beginWait(ref)
	phone.tap("Done")
	phone.write("done", ". Closed & locked")
	phone.photograph("done", "door.jpg", sidewaysPhoto())
	phone.tap("Send")
	answer := waited().has("status: completed", "On my way. Closed & locked")
	images := agent.call("mess_fetch", args{"uri": regexp.MustCompile(`content://[\w./-]+`).FindString(answer.text)}).images
	if len(images) != 1 {
		t.Fatalf("the agent got %d images", len(images))
	}
	checkUpright(t, images[0].Data)
	phone.sees("Done by Ana")
	phone.until(`[...document.querySelectorAll("#messages img")].some((photo) => photo.naturalHeight > photo.naturalWidth)`)
}

func TestAPhoneKeepsADraftThroughARefusalAndARestart(t *testing.T) {
	w := newWorld(t)
	phone, agent := w.phone(), w.agent()
	ref := agent.call("mess_request", args{"intent": "Where is the van?", "response_hints": []string{"location"}}).field("ref")
	w = w.with("MESS_LISTEN=" + strings.TrimPrefix(w.daemon().URL, "http://"))
	phone.signIn(ref, "--as", "Ana")
	_, err := chromedp.CallBrowser(phone.ctx, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "geolocation"}, Setting: browser.PermissionSettingGranted,
	})
	w.must(err)
	command(phone, emulation.SetGeolocationOverride, emulation.SetGeolocationOverrideParams{Latitude: new(38.7139), Longitude: new(-9.1394), Accuracy: new(12.0)})

	phone.tap("Answer")
	phone.write("answer", "Behind the market")
	phone.tap("My location")
	phone.sees("within 12 m")
	_, err = ops.Act.Call(w.ctx, w.owner(), requests.Action{Ref: ref, Action: "claim"})
	w.must(err)
	phone.tap("Send")
	phone.sees("has this one")
	_, err = ops.Act.Call(w.ctx, w.owner(), requests.Action{Ref: ref, Action: "release"})
	w.must(err)

	agent.leave()
	w.succeeds("stop")
	phone.tap("Send")
	phone.sees("The relay did not answer")
	agent = w.agent()
	agent.call("mess_status", args{"ref": ref}).has("status: pending")
	phone.tap("Send")
	phone.sees("Done by Ana")
	agent.call("mess_status", args{"ref": ref}).has("status: completed", "Behind the market", "38.7139", "-9.1394")
}

func TestTheInboxShowsHowFarEachCardHasGot(t *testing.T) {
	r := discordRoom(t)
	phone, ref := r.phone(), r.agent().ask("Feed the cat")
	phone.signIn(ref)
	phone.sees(": delivered")
	r.click(r.card(ref), "Claim")
	phone.sees("Claimed by Ana")

	r.chat.(*discordsim.Server).SetBotAccess(r.chat.Channel(), false)
	ref = r.agent().ask("Walk the dog")
	phone.do(chromedp.Navigate(r.signInLink(ref).URL))
	phone.until(`document.title.includes("Walk the dog") && document.querySelector("#summary .trouble")`)
	phone.tap("Inbox")
	phone.sees("Delivery problem")
}

func TestOpenOnTheLAN(t *testing.T) {
	t.Parallel()
	const address = "127.0.0.2"
	probe, err := net.Listen("tcp", address+":0")
	if err != nil {
		t.Skipf("this test needs the loopback address %s: %v", address, err)
	}
	probe.Close()
	w := newWorld(t)
	opened := w.run("open", "--lan-address", address)
	contains(t, opened.stderr, "█", "plain HTTP", "HTTPS", "Sign out on every device")
	link, err := url.Parse(strings.TrimSpace(opened.stdout))
	w.must(err)
	if link.Hostname() != address {
		t.Fatalf("the link is %s", link)
	}

	jar, err := cookiejar.New(nil)
	w.must(err)
	phone := &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}
	get := func(path string) string {
		resp, err := phone.Get("http://" + link.Host + path)
		if err != nil {
			return err.Error()
		}
		defer resp.Body.Close()
		page, _ := io.ReadAll(resp.Body)
		return resp.Status + string(page)
	}
	resp, err := phone.PostForm("http://"+link.Host+"/signin", url.Values{"link": {link.String()}})
	w.must(err)
	resp.Body.Close()
	contains(t, get("/"), "Nothing needs you")
	contains(t, get("/health"), "404 Not Found")
	contains(t, get("/api/v1/exchanges/default/threads"), "404 Not Found")

	w.succeeds("stop")
	w.agent().ask("Water the basil")
	w.eventually("the phone is back", func() bool { return strings.Contains(get("/"), "Water the basil") })
	if strings.Contains(w.log(), link.Fragment) {
		t.Error("the log holds the link's secret")
	}
}

func TestOnlyTheOwnerMakesSignInLinks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	opened := w.run("open")
	if !strings.HasPrefix(opened.stdout, w.daemon().URL+"/signin/") || strings.Contains(opened.stderr, "█") {
		t.Errorf("open printed %+v, want a local link and no QR code", opened)
	}
	if _, err := ops.SignIn.Call(w.ctx, w.agentClient(), auth.SignIn{}); mess.CodeOf(err) != mess.Forbidden {
		t.Errorf("an agent asked for a link and got %v", err)
	}
}
