package discord_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bwmarrin/discordgo"
	"pgregory.net/rapid"

	"messrelay/channels"
	"messrelay/channels/discord"
	"messrelay/internal/testing/sim/discordsim"
)

func previewed(t *testing.T, card channels.Card) discordgo.MessageEmbed {
	t.Helper()
	payload, err := discord.Preview(card)
	if err != nil {
		t.Fatal(err)
	}
	var message struct{ Embeds []discordgo.MessageEmbed }
	if err := json.Unmarshal(payload, &message); err != nil || len(message.Embeds) != 1 {
		t.Fatalf("%v in %s", err, payload)
	}
	return message.Embeds[0]
}

func TestMarkupIsEscapedAndLinksStayWhole(t *testing.T) {
	for text, want := range map[string]string{
		"well-known, 1.5 > #2":              "well-known, 1.5 > #2",
		"# a\n - b\n> c\n12. d\n-# e":       "\\# a\n \\- b\n\\> c\n12\\. d\n\\-# e",
		"<@1> *a* _b_ ||c|| `d` \\":         "\\<@1> \\*a\\* \\_b\\_ \\|\\|c\\|\\| \\`d\\` \\\\",
		"see https://a.example/x_y~z?q=1.":  "see https://a.example/x_y~z?q=1.",
		"https://a.example/?f[a][]=1 _":     `https://a.example/?f[a][]=1 \_`,
		"[bank](https://b.example)":         `\[bank\](https://b.example)`,
		"**https://a.example**":             `\*\*<https://a.example>\*\*`,
		"https://a.example/<@1>":            `<https://a.example/>\<@1>`,
		"https://a.example/[x](http://b.c)": `<https://a.example/>\[x\](http://b.c)`,
		"https://a.example/\u202egpj.exe":   "https://a.example/gpj.exe",
	} {
		if got := previewed(t, channels.Card{Body: text}).Description; got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestWidthCoversEscapedTextAndNeverShrinks(t *testing.T) {
	pieces := []string{"https://", "http:", "/", "a", "*", "_", "[", "]", "=", "<", "\\", "\n", " ", "1", ".", "-", "\x00", "𝕏"}
	texts, width := rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 20), discord.Limits().Width
	for seed := range 1000 {
		text := "x"
		for _, piece := range texts.Example(seed) {
			if width(text+piece) < width(text) {
				t.Fatalf("%q is narrower than %q", text+piece, text)
			}
			text += piece
		}
		if escaped := previewed(t, channels.Card{Body: text}).Description; len([]rune(escaped)) > width(text) {
			t.Fatalf("%q has width %d but became %q", text, width(text), escaped)
		}
	}
}

func TestATimeIsShownInTheReadersZone(t *testing.T) {
	embed := previewed(t, channels.Card{Fields: []channels.Field{{Name: "Due", Value: "noon", Time: time.Unix(1800000000, 0)}}})
	if got := embed.Fields[0].Value; got != "<t:1800000000:f> (<t:1800000000:R>)" {
		t.Errorf("the time became %q", got)
	}
}

func TestTheFullestCardCanStillLoseItsButtons(t *testing.T) {
	f := start(t, discordsim.Options{})
	post, _ := f.post("card1")
	long := strings.Repeat("*", 9000)
	final := channels.Card{Key: "card1", Title: long, Body: long, Footer: long}
	for range 30 {
		final.Fields = append(final.Fields, channels.Field{Name: long, Time: f.clock.Now()})
	}
	final, _ = discord.Limits().Fit(final)
	f.must(f.bot.EditCard(f.ctx, post, final))
	equal(f, len(last(f, f.server.Messages(f.channel)).Buttons), 0)
}

func TestMentionsFitAndArmNothingElse(t *testing.T) {
	f := start(t, discordsim.Options{})
	role := f.server.AddRole("Gardeners")
	post, shown := f.post("card1")
	remark := channels.Remark{
		Key: "remark1", Text: discord.Limits().Split("@everyone " + strings.Repeat("x", 3000))[0],
		Mentions: []channels.Mention{{Kind: channels.MentionHere}, {Kind: channels.MentionRole, ID: role}, {Kind: channels.MentionUser, ID: "ana"}},
	}
	for n := range 150 {
		remark.Mentions = append(remark.Mentions, channels.Mention{Kind: channels.MentionUser, ID: fmt.Sprint(1e18 + int64(n))})
	}
	f.must(f.bot.Say(f.ctx, post, remark))
	said := last(f, f.server.Thread(shown))
	equal(f, said.Pings, []string{role, "everyone"})
	equal(f, strings.Contains(said.Text, "@everyone"), false)
}
