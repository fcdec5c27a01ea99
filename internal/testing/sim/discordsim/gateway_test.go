package discordsim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/jonboulle/clockwork"

	"messrelay/internal/testing/sim/discordsim"
)

const heartbeat = `{"op":1,"d":null}`

func TestGatewayExpelsMisbehavingBots(t *testing.T) {
	f := start(t, discordsim.Options{Clock: clockwork.NewFakeClock()})
	for _, c := range []struct {
		code   int
		frames []string
	}{
		{4001, []string{`{"op":99}`}},
		{4002, []string{`{`}},
		{4002, []string{heartbeat + strings.Repeat(" ", 4096)}},
		{4003, []string{`{"op":3,"d":{}}`}},
		{4005, []string{f.identify(withContent), f.identify(withContent)}},
		{4008, slices.Repeat([]string{heartbeat}, 121)},
		{4013, []string{f.identify(1 << 30)}},
	} {
		s := f.dial()
		for _, frame := range c.frames {
			s.send(frame)
		}
		s.closesWith(c.code)
		f.violated(fmt.Sprint(c.code))
	}
	s := f.connect(withContent)
	s.seq = 99
	s.resumed().closesWith(4007)
	f.violated("4007")
}

func TestComingBackAfterAFatalCloseIsAViolation(t *testing.T) {
	f := start(t, discordsim.Options{NoMessageContent: true})
	refused := func(intents, code int) {
		s := f.dial()
		s.send(f.identify(intents))
		s.closesWith(code)
	}
	refused(withContent, 4014)
	s := f.connect(withoutContent)
	equal(t, f.Violations(), nil)
	refused(withContent, 4014)
	f.violated("after the fatal close 4014")

	f.RevokeToken()
	s.closesWith(4004)
	f.call("GET", "/users/@me", "").is(401, 0)
	refused(withoutContent, 4004)
	f.violated("after the fatal close 4004")
	f.RestoreToken()
	f.connect(withoutContent)

	f.SetIdentifyBudget(0)
	refused(withoutContent, 4004)
	f.violated("no budget left")
}

func TestResumeReplaysWhatWasMissed(t *testing.T) {
	for name, interrupt := range map[string]func(*discordsim.Server){
		"op 7":           (*discordsim.Server).RequestReconnect,
		"cut":            (*discordsim.Server).CutSockets,
		"silence":        (*discordsim.Server).GoSilent,
		"resumable op 9": func(s *discordsim.Server) { s.InvalidateSession(true) },
		"close 4000":     func(s *discordsim.Server) { s.CloseGateway(4000) },
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, discordsim.Options{})
			s := f.connect(withContent)
			interrupt(f.Server)
			equal(t, f.Connected(), false)
			missed := f.Post(f.ana, f.Channel(), "missed")
			s = s.resumed()
			equal(t, s.event("MESSAGE_CREATE").ID, missed.ID)
			equal(t, s.next().T, "RESUMED")
			equal(t, f.GatewayStats(), discordsim.GatewayStats{Identifies: 1, Resumes: 1})
		})
	}
}

func TestEndedSessionsCannotResume(t *testing.T) {
	clock := clockwork.NewFakeClock()
	closeNormally := func(s *socket) {
		s.must(s.ws.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(1000, "")))
		s.closesWith(1000)
	}
	for name, end := range map[string]func(*socket){
		"close 1000":            closeNormally,
		"close 1000 after op 7": func(s *socket) { s.RequestReconnect(); closeNormally(s) },
		"missed heartbeats": func(s *socket) {
			for range 3 {
				clock.Advance(41 * time.Second)
				s.send(heartbeat)
				equal(s.t, s.next().Op, 11)
			}
			clock.Advance(2 * time.Minute)
			s.closesWith(4009)
		},
		"op 9":   func(s *socket) { s.InvalidateSession(false) },
		"outage": func(s *socket) { s.SetReachable(false); s.SetReachable(true) },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, discordsim.Options{Clock: clock}).connect(withContent)
			end(s)
			equal(t, s.resumed().next(), frame{Op: 9, D: []byte("false")})
		})
	}
}

func TestHandshakesCanBeSpoiled(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.SpoilHandshakes(discordsim.HandshakeReconnect, discordsim.HandshakeInvalidSession)
	for _, op := range []int{7, 9, 0} {
		s := f.dial()
		s.send(f.identify(withContent))
		equal(t, s.next().Op, op)
	}
}

func TestContentIsBlankWithoutTheIntent(t *testing.T) {
	f := start(t, discordsim.Options{NoMessageContent: true})
	equal(t, f.call("GET", "/applications/@me", "").Flags, 0)
	s := f.connect(withoutContent)
	card := f.card(`"content":"card"`)
	equal(t, s.event("MESSAGE_CREATE").Content, "card")
	f.ReplyInChannel(f.ana, card, "with ping")
	equal(t, s.event("MESSAGE_CREATE").Content, "with ping")

	f.Reply(f.ana, card, "secret", photo)
	s.event("MESSAGE_CREATE") // the system message that starts the thread
	for _, m := range []payload{s.event("MESSAGE_CREATE"), f.history(card.ID, "")[0]} {
		equal(t, []any{m.ChannelID, m.Content, len(m.Attachments)}, []any{card.ID, "", 0})
	}
}

func TestUnusualMessagesLookAsDiscordSendsThem(t *testing.T) {
	f := start(t, discordsim.Options{})
	card := f.card(`"content":"card"`)
	reply := f.Reply(f.ana, card, "https://example.org")
	s := f.connect(withContent)
	holds := func(name string, parts ...string) {
		t.Helper()
		got := s.next()
		for _, part := range parts {
			if got.T != name || !strings.Contains(string(got.D), part) {
				t.Fatalf("got %s %s, want %s with %s", got.T, got.D, name, part)
			}
		}
	}
	f.VoiceNote(f.ana, card, []byte("OggS"), 2*time.Second)
	holds("MESSAGE_CREATE", `"flags":8192`, `"duration_secs":2`)
	f.Forward(f.ana, card, "passed on")
	holds("MESSAGE_CREATE", `"content":""`, `"message_snapshots":[{"message":{"content":"passed on"`)
	f.Unfurl(reply, "https://example.org")
	holds("MESSAGE_UPDATE", `"edited_timestamp":null`, `"type":"link"`)
	f.UnknownComponents(card)
	holds("MESSAGE_CREATE", `"type":99`)
	f.OtherBotReply(card, "beep")
	holds("MESSAGE_CREATE", `"bot":true`, "beep")
	f.card(`"content":"echo"`)
	holds("MESSAGE_CREATE", "echo")
	f.Redeliver(1)
	holds("MESSAGE_CREATE", "beep")
}
