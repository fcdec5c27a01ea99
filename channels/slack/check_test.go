package slack_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	api "github.com/slack-go/slack"

	"messrelay/channels"
	"messrelay/channels/slack"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim/slacksim"
)

func TestNewNamesWhatIsWrong(t *testing.T) {
	bot, app := secret.New("xoxb-1"), secret.New("xapp-1")
	for want, opts := range map[string]slack.Options{
		"bot token is missing":            {AppToken: app},
		"app token is missing":            {BotToken: bot},
		"bot token is an app-level token": {BotToken: app, AppToken: bot},
		"app token is a bot token":        {BotToken: bot, AppToken: bot},
		"go together":                     {AppToken: app, ClientSecret: bot},
		"API URL":                         {BotToken: bot, AppToken: app, APIURL: "127.0.0.1:9000"},
	} {
		_, err := slack.New(opts)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCheckNamesTheCauseAndTheFix(t *testing.T) {
	for fix, spoil := range map[string]func(*slacksim.Server){
		"/invite":                     func(chat *slacksim.Server) { chat.Leave(chat.Channel(), slacksim.BotUserID) },
		"unarchive":                   func(chat *slacksim.Server) { chat.Archive(chat.Channel()) },
		"add the scope chat:write":    func(chat *slacksim.Server) { chat.RemoveScope("chat:write") },
		"add the scope channels:read": func(chat *slacksim.Server) { chat.RemoveScope("channels:read") },
	} {
		o := newOffice(t, socketOptions)
		spoil(o.chat)
		_, err := o.bot.Check(o.ctx, channels.Address{Channel: o.chat.Channel()})
		o.fails(err, channels.Broken, o.chat.Channel(), fix)
	}

	o := newOffice(t, socketOptions)
	_, err := o.bot.Check(o.ctx, channels.Address{Channel: "C0NOWHERE"})
	o.fails(err, channels.Broken, "copy its ID")
	_, err = o.bot.Check(o.ctx, channels.Address{User: "U0NOBODY"})
	o.fails(err, channels.Broken, "member ID")
}

func TestAMissingHistoryScopeLeavesFormsUntilItIsGranted(t *testing.T) {
	o := newOffice(t, socketOptions)
	private := o.chat.AddPrivateChannel("vault")
	check := func(channel string) channels.Place {
		place, err := o.bot.Check(o.ctx, channels.Address{Channel: channel})
		must(t, err)
		return place
	}
	o.chat.RemoveScope("groups:history")
	equal(t, "forms only in public", check(o.chat.Channel()).FormsOnly, false)
	place := check(private)
	equal(t, "forms only in private", place.FormsOnly, true)
	says(t, strings.Join(place.Warnings, "\n"), "groups:history", "reinstall")
	post, _ := o.postIn(private, "card1")
	_, _, err := o.bot.History(o.ctx, post, "")
	o.fails(err, channels.NoHistory, "groups:history")

	o.chat.GrantScope("groups:history")
	equal(t, "the place, by name", check("#vault"), channels.Place{Channel: private, Name: "vault"})
}

func TestSetUpSeesScopesChannelsPeopleAndGroups(t *testing.T) {
	o := newOffice(t, socketOptions)
	ben, group, vault := o.chat.AddPerson("Ben"), o.chat.AddGroup(o.ana), o.chat.AddPrivateChannel("vault")
	o.chat.RemoveScope("commands")

	bot, err := o.bot.Identify(o.ctx)
	must(t, err)
	equal(t, "warnings", len(bot.Warnings), 1)
	says(t, bot.Warnings[0], "/mess", "add the scope commands")

	named, err := o.bot.Channels(o.ctx)
	must(t, err)
	equal(t, "the private channel is offered", slices.Contains(named, channels.Named{ID: vault, Name: "vault"}), true)

	mentions, err := o.bot.Mentionable(o.ctx, o.chat.Channel())
	must(t, err)
	kinds := map[string]channels.MentionKind{}
	for _, m := range mentions {
		kinds[m.ID] = m.Kind
	}
	equal(t, "mentions", kinds, map[string]channels.MentionKind{group: channels.MentionRole, o.ana.ID: channels.MentionUser, ben.ID: channels.MentionUser})

	for id, want := range map[string]bool{o.ana.ID: true, ben.ID: false} {
		in, err := o.bot.InGroup(o.ctx, o.chat.Channel(), channels.Person{ID: id}, group)
		must(t, err)
		equal(t, id+" in the group", in, want)
	}
}

func TestTheManifestFollowsTheMode(t *testing.T) {
	const public = "https://mess.example.org"
	for hosting, hook := range map[channels.Hosting]string{
		{}: "",
		{PublicURL: public + "/", Connection: "office"}:         public + "/hooks/office",
		{PublicURL: public, Connection: "office", Socket: true}: "",
	} {
		var m api.Manifest
		must(t, json.Unmarshal([]byte(slack.Manifest(hosting)), &m))
		if hosting.PublicURL != "" {
			equal(t, "redirects", m.OAuthConfig.RedirectUrls, []string{public + "/install/office/callback", public + "/login/office/callback"})
			says(t, slack.Manifest(hosting), `"token_rotation_enabled": true`, "channels:join", "channel_id_changed", "openid")
		}
		equal(t, "Socket Mode", m.Settings.SocketModeEnabled, hook == "")
		equal(t, "URLs",
			[]string{m.Settings.EventSubscriptions.RequestUrl, m.Settings.Interactivity.RequestUrl, m.Features.SlashCommands[0].Url},
			[]string{hook, hook, hook})
	}
}

func TestTheManualHoldsTheManifest(t *testing.T) {
	manual, err := os.ReadFile("../../docs/bots.md")
	must(t, err)
	if want := "```json\n" + slack.Manifest(channels.Hosting{}) + "```"; !strings.Contains(strings.ReplaceAll(string(manual), "\r", ""), want) {
		t.Errorf("docs/bots.md should hold:\n%s", want)
	}
}
