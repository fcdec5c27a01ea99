package discord_test

import (
	"slices"
	"strings"
	"testing"

	"messrelay/channels"
	"messrelay/channels/discord"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim/discordsim"
)

func TestNewNamesABadOptionWithoutQuotingIt(t *testing.T) {
	for _, c := range []struct{ token, api, want string }{
		{"", "", "token"},
		{"hunter2\nhunter2", "", "token"},
		{"hunter2", "127.0.0.1:9000/hunter2", "API address"},
		{"hunter2", "ftp://127.0.0.1/hunter2", "API address"},
	} {
		_, err := discord.New(discord.Options{Token: secret.New(c.token), APIURL: c.api})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("New(%q, %q) = %v", c.token, c.api, err)
		}
	}
}

func TestCheckNamesEachMissingPermission(t *testing.T) {
	f := start(t, discordsim.Options{})
	place, err := f.check()
	f.must(err)
	equal(f, len(place.Warnings), 0)

	for name, p := range map[string]discordsim.Permission{
		"Attach Files": discordsim.AttachFiles, "Add Reactions": discordsim.AddReactions,
		"Read Message History": discordsim.ReadMessageHistory, "Create Public Threads": discordsim.CreatePublicThreads,
		"Send Messages in Threads": discordsim.SendMessagesInThreads,
	} {
		f.server.SetPermission(f.channel, p, false)
		place, err = f.check()
		f.must(err)
		equal(f, len(place.Warnings), 1)
		f.says(place.Warnings[0], name)
		f.server.SetPermission(f.channel, p, true)
	}

	f.server.SetPermission(f.channel, discordsim.SendMessages|discordsim.EmbedLinks, false)
	_, checked := f.check()
	_, posted := f.bot.PostCard(f.ctx, f.channel, card("card1"))
	for _, err := range []error{checked, posted} {
		f.fails(err, channels.Broken, "Send Messages, Embed Links", "#"+place.Name)
	}
	f.server.SetPermission(f.channel, discordsim.ViewChannel, false)
	_, err = f.check()
	f.fails(err, channels.Broken, "View Channel")
}

func TestCheckRefusesWhatCannotHoldCards(t *testing.T) {
	f := start(t, discordsim.Options{})
	post, _ := f.post("card1")
	for channel, reason := range map[string]string{
		post.Thread: "text or forum channel",
		"general":   "Copy Channel ID",
	} {
		_, err := f.bot.Check(f.ctx, channels.Address{Channel: channel})
		f.fails(err, channels.Broken, reason)
	}
	for _, user := range []string{"42", "ana"} {
		_, err := f.bot.Check(f.ctx, channels.Address{User: user})
		f.fails(err, channels.Broken, user)
	}
}

func TestARefusedDirectMessageSaysWhatToAllow(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.server.RefuseDirectMessages(f.ana)
	_, err := f.bot.PostCard(f.ctx, f.server.DirectChannel(f.ana), card("card1"))
	f.fails(err, channels.Broken, "allow direct messages")
}

func TestUnreadableHistoryIsNotTakenForEmpty(t *testing.T) {
	f := start(t, discordsim.Options{})
	post, shown := f.post("card1")
	f.say(post, shown, "Hello")
	f.server.SetPermission(f.channel, discordsim.ReadMessageHistory, false)
	_, err := f.bot.FindCards(f.ctx, f.channel, f.clock.Now())
	f.fails(err, channels.NoHistory, "Read Message History")
	_, err = f.bot.FindRemark(f.ctx, post, "Hello", f.clock.Now())
	f.fails(err, channels.NoHistory)
}

func TestInGroupAsksOnlyWhereTheEventDoesNotSay(t *testing.T) {
	f := start(t, discordsim.Options{})
	role, ben := f.server.AddRole("Gardeners", f.ana), f.server.AddPerson("Ben")
	for _, c := range []struct {
		who  channels.Person
		role string
		want bool
	}{
		{channels.Person{ID: f.ana.ID}, role, true},
		{channels.Person{ID: ben.ID}, role, false},
		{channels.Person{ID: "42"}, role, false},
		{channels.Person{ID: ben.ID}, f.server.GuildID(), true},
		{channels.Person{ID: ben.ID, Groups: []string{role}}, role, true},
		{channels.Person{ID: f.ana.ID, Groups: []string{}}, role, false},
	} {
		got, err := f.bot.InGroup(f.ctx, f.channel, c.who, c.role)
		if err != nil || got != c.want {
			t.Errorf("InGroup(%+v, %s) = %v, %v", c.who, c.role, got, err)
		}
	}
}

func TestTheBotHelpsToSetItselfUp(t *testing.T) {
	f := start(t, discordsim.Options{NoMessageContent: true})
	role, forum := f.server.AddRole("Gardeners"), f.server.AddForum("requests")
	f.server.SetPermission(f.server.AddChannel("private"), discordsim.ViewChannel, false)

	bot, err := f.bot.Identify(f.ctx)
	f.must(err)
	equal(f, bot.InviteURL, "https://discord.com/oauth2/authorize?client_id="+f.server.BotID()+
		"&scope=bot%20applications.commands&permissions=309237894208")
	f.says(last(f, bot.Warnings), "Message Content Intent")

	named, err := f.bot.Channels(f.ctx)
	f.must(err)
	equal(f, len(named), 2)
	equal(f, slices.Contains(named, channels.Named{ID: forum, Name: "requests"}), true)

	mentions, err := f.bot.Mentionable(f.ctx, f.channel)
	f.must(err)
	equal(f, last(f, mentions), channels.NamedMention{Mention: channels.Mention{Kind: channels.MentionRole, ID: role}, Name: "Gardeners"})
}

func TestCheckNamesThePingsThatWouldBeSilent(t *testing.T) {
	f := start(t, discordsim.Options{})
	crew, open := f.server.AddRole("Crew"), f.server.AddRole("Open")
	f.server.MakeMentionable(open)
	pings := []channels.Mention{
		{Kind: channels.MentionUser, ID: f.ana.ID}, {Kind: channels.MentionRole, ID: open},
		{Kind: channels.MentionRole, ID: crew}, {Kind: channels.MentionHere},
	}
	try := func(key string, pings ...channels.Mention) (notified, warnings []string) {
		place, err := f.bot.Check(f.ctx, channels.Address{Channel: f.channel, Pings: pings})
		f.must(err)
		c := card(key)
		c.Mentions = pings
		_, err = f.bot.PostCard(f.ctx, f.channel, c)
		f.must(err)
		return last(f, f.server.Messages(f.channel)).Pings, place.Warnings
	}
	notified, warnings := try("card1", pings...)
	equal(f, []int{len(notified), len(warnings)}, []int{4, 0})

	f.server.SetPermission(f.channel, discordsim.MentionEveryone, false)
	notified, warnings = try("card2", pings...)
	equal(f, []int{len(notified), len(warnings)}, []int{2, 2})
	f.says(warnings[0], "@Crew", "Mention @everyone")
	f.says(warnings[1], "@here notifies nobody")

	f.channel = f.server.AddForum("chores")
	notified, warnings = try("card3", channels.Mention{Kind: channels.MentionEveryone}, channels.Mention{Kind: channels.MentionRole, ID: "42"})
	equal(f, []int{len(notified), len(warnings)}, []int{0, 2})
	f.says(warnings[0], "forum")
	f.says(warnings[1], "no role 42")
}

func TestAForumThatRequiresATagGetsOne(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.channel = f.server.AddForum("tagged", "solved", "Requests", "other")
	_, err := f.check()
	f.must(err)
	_, shown := f.post("card1")
	equal(f, f.server.ThreadInfo(shown).Tag, "Requests")
}
