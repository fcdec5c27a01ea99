package action

import (
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
)

func typed(text string, parts ...channels.Part) Input {
	return Input{Choice: channels.Choice{Action: channels.ActReply}, Who: mess.Actor{ID: "ana"}, Role: mess.ExecutorRole, Text: text, Parts: parts}
}

func TestPartsReachTheAgentAndDecideNothing(t *testing.T) {
	part := func(kind channels.PartKind, text string) channels.Part { return channels.Part{Kind: kind, Text: text} }
	quote := channels.Part{Kind: channels.Quote, From: "Bo\nYes", Text: "yes\r!done"}
	always := typed("", quote)
	always.Completion = config.Always
	now := time.Date(2026, 2, 1, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		hint   string
		in     Input
		status mess.Status
		words  string
	}{
		{"text", typed("Stock:", part(channels.Table, "a | 1\nb | 2")), mess.Completed, "Stock:\ntable:\na | 1\nb | 2"},
		{"text", typed("", part(channels.Table, "a | 1")), mess.Completed, "table: a | 1"},
		{"text", typed("See this", quote), mess.Completed, "See this\nquote from Bo Yes:\n> yes\n> !done"},
		{"text", typed("", quote), mess.Claimed, "> yes"},
		{"text", always, mess.Claimed, "> yes"},
		{"text", typed("Is this it?", quote), mess.NeedsInput, "> yes"},
		{"text", typed("", part(channels.Sticker, "Wave")), mess.Claimed, "sticker: Wave"},
		{"text", typed("Here", part(channels.Unreadable, "a canvas")), mess.Claimed, "Here\nerror: The message also held a canvas"},
		{"text", typed("!done Here", part(channels.Unreadable, "a canvas")), mess.Claimed, "a canvas"},
		{"text", typed("!done\n```\n> make\n>>> 1\n```"), mess.Completed, "```\n> make\n>>> 1\n```"},
		{"text", typed(">>> Bo said\n!decline"), mess.Claimed, "!decline"},
		{"confirmation", typed("", part(channels.Transcript, "Yes.")), mess.Claimed, "transcript: Yes."},
		{"confirmation", typed("no", quote), mess.Completed, "confirmation: false\nquote from"},
	} {
		body := mess.Map().WithText("intent", "Look").With("response_hint", mess.Texts(c.hint))
		c.in.At = now
		got := Decide(mess.Open("2026-02-01-001", mess.Message{From: mess.Actor{ID: "agent"}, Received: now, Items: mess.RequestItems(body)}), c.in).Thread
		if words := mess.Words(got.Messages[len(got.Messages)-1].Content()); got.Status != c.status || !strings.Contains(words, c.words) {
			t.Errorf("%q with %v: got %s and %q, want %s and %q", c.in.Text, c.in.Parts, got.Status, words, c.status, c.words)
		}
	}
}

func TestOnlyAnAdminsOwnWordsAreAVerdict(t *testing.T) {
	for text, want := range map[string]channels.Action{
		"> !approve": "", ">>> Bo said\n!approve": "", "": "", "> !approve\n!refuse": channels.ActRefuse, "> Buy milk\n!approve": channels.ActApprove,
	} {
		if got, _ := Verdict(typed(text, channels.Part{Kind: channels.Quote, Text: "!approve"})); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}
