package slacksim_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/slack-go/slack"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
)

// reporter stands in for a test that is expected to fail.
type reporter struct {
	testing.TB
	cleanup func()
	errors  []string
}

func (r *reporter) Cleanup(f func()) { r.cleanup = f }
func (r *reporter) Errorf(format string, args ...any) {
	r.errors = append(r.errors, fmt.Sprintf(format, args...))
}

func TestAViolationNotTakenFailsTheTest(t *testing.T) {
	r := &reporter{TB: t}
	w := &world{Server: slacksim.New(r, slacksim.Options{}), t: t, ctx: t.Context()}
	w.call("chat.shout")
	r.cleanup()
	equal(t, r.errors, []string{"Slack violation: chat.shout: unknown_method: there is no such method"})
}

func TestMalformedCalls(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	card := w.card()
	reply := w.Reply(w.ana, card, "hi")
	raw := func(method, token, contentType, body string) func() answer {
		return func() answer { return w.request(http.MethodPost, w.APIURL()+method, token, contentType, body) }
	}
	call := func(method string, pairs ...string) func() answer {
		return func() answer { return w.call(method, pairs...) }
	}
	unsent := w.call("files.getUploadURLExternal", "filename", "a", "length", "3").text("file_id")
	for _, c := range []struct {
		do              func() answer
		code, violation string
	}{
		{raw("auth.test", "", "", ""), "not_authed", "no token"},
		{raw("auth.test?token="+w.BotToken(), "", "", ""), "invalid_auth", "in the query"},
		{raw("auth.test", "", "application/json", `{"token":"`+w.BotToken()+`"}`), "not_authed", "bearer"},
		{raw("users.info", w.BotToken(), "application/json", `{"user":"U"}`), "invalid_arguments", "not JSON"},
		{raw("apps.connections.open", "", formType, "token="+w.AppToken()), "invalid_auth", "header"},
		{call("files.upload"), "method_deprecated", "files.upload"},
		{call("chat.postMessage"), "no_text", "neither"},
		{call("chat.postMessage", "text", "a", "blocks", "{"), "invalid_blocks_format", "blocks"},
		{call("chat.postMessage", "text", "a", "metadata", `{"event_type":"a"}`), "invalid_metadata_schema", "event_payload"},
		{call("chat.update", "text", "a"), "invalid_arguments", "ts"},
		{call("chat.update", "ts", card.ID, "text", strings.Repeat("a", 4001)), "msg_too_long", "4001"},
		{call("chat.update", "ts", reply.ID, "text", "a"), "cant_update_message", "someone else"},
		{call("chat.update", "channel", w.ana.ID, "ts", card.ID, "text", "a"), "channel_not_found", "is a user"},
		{call("chat.delete", "ts", reply.ID), "cant_delete_message", "someone else"},
		{call("reactions.add", "timestamp", reply.ID, "name", "✅"), "invalid_name", "✅"},
		{call("conversations.history", "oldest", "1.7e9"), "invalid_ts_oldest", "1.7e9"},
		{call("files.completeUploadExternal", "files", `[{"id":"`+unsent+`"}]`), "file_not_found", "never sent"},

		// Slack lets these pass.
		{call("chat.postMessage", "text", "a", "thread_ts", reply.ID), "", "root's"},
		{call("chat.postMessage", "text", "a", "metadata", `{"event_type":"a.b","event_payload":{}}`), "", "dropped"},
		{call("chat.postMessage", "text", "a", "link_names", "1"), "", "link_names"},
		{call("chat.postMessage", "text", strings.Repeat("a", 40001)), "", "is cut"},
		{call("chat.postMessage", "blocks", `[{"type":"divider"}]`), "", "empty notification"},
		{call("chat.postMessage", "text", "a", "blocks", "["+section(mrkdwn("hi @here"))+"]"), "", "@here"},
		{call("chat.update", "ts", card.ID, "text", "a"), "", "wipes"},
	} {
		equal(t, c.do().text("error"), c.code)
		w.violated(c.violation)
	}
	equal(t, w.Messages(w.Channel())[0].Buttons, nil)
}

func TestRefusalsThatFollowFromTheWorkspace(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	post := func(channel string) string {
		return w.call("chat.postMessage", "channel", channel, "text", "a").text("error")
	}
	auth := func(token string) string { return w.get(w.APIURL()+"auth.test", token).text("error") }
	equal(t, auth("xoxb-wrong"), "invalid_auth")
	equal(t, auth(w.AppToken()), "not_allowed_token_type")
	equal(t, post("C404"), "channel_not_found")
	equal(t, w.call("chat.update", "ts", "1.000001", "text", "a").text("error"), "message_not_found")

	old, private, open := w.AddChannel("old"), w.AddPrivateChannel("private"), w.AddChannel("open")
	w.Archive(old)
	equal(t, post(old), "is_archived")
	w.SetBotAccess(private, false)
	equal(t, post(private), "channel_not_found")
	w.SetBotAccess(open, false)
	equal(t, w.call("conversations.join", "channel", open).text("error"), "restricted_action")
	equal(t, post(open), "not_in_channel")
	w.SetBotAccess(open, true)
	w.Leave(open, slacksim.BotUserID)
	equal(t, post(open), "not_in_channel")
	w.call("conversations.join", "channel", open)
	equal(t, post(open), "")

	w.Leave(open, w.ana.ID)
	equal(t, w.call("chat.postEphemeral", "channel", open, "user", w.ana.ID, "text", "a").text("error"), "user_not_in_channel")

	w.RemoveScope("chat:write")
	equal(t, w.call("chat.postMessage", "text", "a").text("needed"), "chat:write")
	equal(t, strings.Contains(w.call("auth.test").header.Get("X-OAuth-Scopes"), "chat:write"), false)
	w.GrantScope("chat:write")
	equal(t, strings.Contains(w.call("auth.test").header.Get("X-OAuth-Scopes"), "chat:write"), true)
	w.RevokeToken()
	equal(t, post(open), "token_revoked")
}

func TestFaults(t *testing.T) {
	for effect, want := range map[sim.Effect]struct{ status, stored int }{
		sim.Unavailable: {503, 0}, sim.LostRequest: {502, 0}, sim.LostAnswer: {502, 2}, sim.RateLimited: {429, 0},
	} {
		w := newWorld(t, slacksim.Options{})
		w.Inject(sim.Fault{Call: sim.PostCard, Effect: effect, Times: 2})
		equal(t, w.call("conversations.history").status, 200)
		for range 2 {
			equal(t, w.call("chat.postMessage", "text", "a").status, want.status)
		}
		equal(t, len(w.Messages(w.Channel())), want.stored)
		w.card()
		equal(t, w.Calls(sim.PostCard), 3)
	}
}

func TestAStalledPostIsStoredBeforeItIsAnswered(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	until, answered := make(chan struct{}), make(chan error, 1)
	w.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.Stall, Until: until})
	go func() {
		_, _, err := w.client().PostMessage(w.Channel(), slack.MsgOptionText("a", false))
		answered <- err
	}()
	must(t, w.Await(w.ctx, func() bool { return len(w.Messages(w.Channel())) == 1 }))
	w.call("auth.test")
	equal(t, len(answered), 0)
	close(until)
	must(t, <-answered)
}

func TestRateLimits(t *testing.T) {
	generous := newWorld(t, slacksim.Options{})
	for range 150 {
		equal(t, generous.call("chat.postMessage", "text", "a").status, 200)
	}

	w := newWorld(t, slacksim.Options{Limits: slacksim.InternalApp})
	for range 5 {
		w.card()
	}
	equal(t, w.call("chat.postMessage", "text", "a").header.Get("Retry-After"), "1")
	equal(t, w.call("chat.postMessage", "channel", w.AddChannel("other"), "text", "a").status, 200)
	w.clock.Advance(time.Second)
	w.card()
	for range 50 {
		equal(t, w.call("conversations.history").status, 200)
	}
	equal(t, w.call("conversations.history").status, 429)

	w = newWorld(t, slacksim.Options{Limits: slacksim.DistributedApp})
	for range 16 {
		w.Post(w.ana, w.Channel(), "a")
	}
	equal(t, w.call("conversations.history", "limit", "200").text("messages.#"), "15")
	equal(t, w.call("conversations.history").header.Get("Retry-After"), "60")
}

func TestHistory(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	card := w.card("metadata", `{"event_type":"card","event_payload":{"key":"k1"}}`)
	w.call("chat.update", "ts", card.ID, "text", "new", "blocks", "[]")
	one, two := w.Reply(w.ana, card, "one"), w.Reply(w.ana, card, "two")
	w.Broadcast(w.ana, card, "three")

	top := w.call("conversations.history")
	equal(t, []string{top.text("messages.#"), top.text("messages.0.text"), top.text("messages.1.reply_count")}, []string{"2", "three", "3"})
	equal(t, top.text("messages.1.metadata"), "map[event_type:card]")
	equal(t, w.call("conversations.history", "include_all_metadata", "1").text("messages.1.metadata.event_payload.key"), "k1")

	page := w.call("conversations.replies", "ts", card.ID, "oldest", one.ID, "limit", "1")
	equal(t, []string{page.text("messages.0.ts"), page.text("messages.1.ts"), page.text("has_more")}, []string{card.ID, two.ID, "true"})
	page = w.call("conversations.replies", "ts", card.ID, "cursor", page.text("response_metadata.next_cursor"))
	equal(t, []string{page.text("messages.1.text"), page.text("has_more")}, []string{"three", "false"})
}

func TestDownloads(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	card := w.card()
	share := func(u slacksim.Upload) doc { return parse(w.Share(w.ana, card, "", u).Wire).at("files.0") }
	isSignIn := func(a answer) bool { return a.status == 200 && strings.Contains(fmt.Sprint(a.value), "Sign in") }

	file := share(slacksim.Upload{File: photo})
	equal(t, file.text("thumb_1024"), "")
	equal(t, w.get(file.text("url_private"), w.BotToken()).value, "pixels")
	equal(t, isSignIn(w.get(file.text("url_private"), "")), true)
	w.violated("without a bearer")
	w.Inject(sim.Fault{Call: sim.Download, Effect: sim.SignInPage})
	equal(t, isSignIn(w.get(file.text("url_private"), w.BotToken())), true)

	thumb := share(slacksim.Upload{File: photo, Thumbnail: []byte("small")}).text("thumb_1024")
	equal(t, w.get(thumb, w.BotToken()).value, "small")
	equal(t, share(slacksim.Upload{File: sim.File{Name: "clip.m4a"}, Voice: true}).text("subtype"), "slack_audio")

	stub := share(slacksim.Upload{File: photo, Stub: true})
	equal(t, stub.text("file_access")+stub.text("url_private"), "check_file_info")
	equal(t, w.get(w.call("files.info", "file", stub.text("id")).text("file.url_private"), w.BotToken()).value, "pixels")

	w.get(share(slacksim.Upload{File: photo, External: true}).text("url_private"), w.BotToken())
	w.violated("external")

	w.RemoveScope("files:read")
	equal(t, isSignIn(w.get(file.text("url_private"), w.BotToken())), true)
}
