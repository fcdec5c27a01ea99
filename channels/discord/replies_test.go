package discord_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

var photo = sim.File{Name: "door.jpg", Type: "image/jpeg", Data: []byte("\xff\xd8\xff a door")}

func TestRepliesBesideTheCardCount(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.connect()
	post, shown := f.post("card1")
	other, otherShown := f.post("card2")
	chatter := f.server.Post(f.ana, f.channel, "lunch?")
	f.server.ReplyInChannel(f.ana, chatter, "at one")
	f.server.Reply(f.ana, shown, "in the thread")
	f.server.ReplyInChannel(f.ana, shown, "in the channel")
	f.server.ReplyInChannel(f.ana, otherShown, "to the other")
	f.server.Reply(f.ana, shown, "in the thread again")

	f.hears(post, "in the thread")
	beside := f.hears(post, "in the channel")
	f.hears(other, "to the other")
	f.must(f.bot.React(f.ctx, post, beside.Spot, channels.Received))
	cursor := f.history(post, "", "in the thread", "in the channel", "in the thread again")
	f.history(other, "", "to the other")

	f.server.ReplyInChannel(f.ana, shown, "later")
	f.restart(f.server.APIURL())
	f.history(post, f.history(post, cursor, "later"))
}

func TestCatchingUpReadsTheChannelOnceForAllCards(t *testing.T) {
	const cards, chatter = 8, 125
	f := start(t, discordsim.Options{})
	var posts []channels.Post
	var shown []sim.Message
	for i := range cards {
		post, m := f.post(fmt.Sprint("card", i))
		posts, shown = append(posts, post), append(shown, m)
		for range chatter {
			f.server.Post(f.ana, f.channel, "chatter")
		}
		f.server.ReplyInChannel(f.ana, shown[i/2], fmt.Sprint("reply ", i))
	}
	for _, i := range []int{5, 7, 2, 6, 0, 3, 1, 4} {
		var want []string
		if i < cards/2 {
			want = []string{fmt.Sprint("reply ", 2*i), fmt.Sprint("reply ", 2*i+1)}
		}
		f.history(posts[i], "", want...)
	}
	// Each card costs a look at its thread and one at the end of the channel.
	if calls, most := f.server.Calls(sim.ReadBack), 2*cards+cards*chatter/100+2; calls > most {
		t.Errorf("%d pages were read, want at most %d", calls, most)
	}
}

func TestDirectMessagesFindTheirCard(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.connect()
	f.channel = f.server.DirectChannel(f.ana)
	f.server.Post(f.ana, f.channel, "hello, before any card")
	first, firstShown := f.post("card1")
	f.server.Post(f.ana, f.channel, "under the first")
	second, _ := f.post("card2")
	remark := f.say(first, firstShown, "Which door?")
	own := f.server.ReplyInChannel(f.ana, remark, "to the remark")
	f.server.Post(f.ana, f.channel, "under the second")
	f.server.ReplyInChannel(f.ana, own, "to her own reply")

	equal(f, f.hears(channels.Post{Channel: f.channel}, "hello, before any card").ToBot, true)
	f.hears(first, "under the first")
	f.hears(first, "to the remark")
	f.hears(second, "under the second")
	f.hears(first, "to her own reply")
	cursor := f.history(first, "", "under the first", "to the remark", "to her own reply")

	f.server.Post(f.ana, f.channel, "still the second")
	f.restart(f.server.APIURL())
	f.history(first, cursor)
	f.history(second, "", "under the second", "still the second")
}

func TestOnlyWhatPeopleWriteIsHeard(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.connect()
	post, shown := f.post("card1")
	f.server.Unfurl(f.say(post, shown, "See https://example.org"), "https://example.org")
	f.server.OtherBotReply(shown, "Beep")
	f.server.UnknownComponents(shown)
	f.server.Unfurl(f.server.Reply(f.ana, shown, "https://example.org"), "https://example.org")
	f.server.Reply(f.ana, shown, "last")

	f.hears(post, "https://example.org")
	f.hears(post, "last")
	f.history(post, "", "https://example.org", "last")
}

func TestAnUnknownComponentBreaksNothing(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.connect()
	post, shown := f.post("card1")
	f.server.AddUnknownComponent(shown)
	_, err := f.server.Click(f.ctx, f.ana, shown, "Claim")
	f.must(err)
	equal(f, next(f, f.relay.Clicks).Card, "card1")
	f.server.ReplyInChannel(f.ana, shown, "closed")
	f.hears(post, "closed")
	found, err := f.bot.FindCards(f.ctx, f.channel, f.clock.Now().Add(time.Second))
	f.must(err)
	equal(f, last(f, found).Key, "card1")
}

func TestMentionsAreDecodedToNames(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.connect()
	ben, role, shed := f.server.AddPerson("Ben"), f.server.AddRole("Gardeners"), f.server.AddChannel("shed")
	post, shown := f.post("card1")
	f.server.Reply(f.ana, shown, fmt.Sprintf(`<@%s> <@&%s> <#%s> <#42> <:leaf:7> <a:wave:8> </mess:9> <t:0:R> \<@5> 1<2>0`, ben.ID, role, shed))
	const want = "@Ben @Gardeners #shed #42 :leaf: :wave: /mess 1970-01-01T00:00:00Z <@5> 1<2>0"
	f.hears(post, want)
	f.restart(f.server.APIURL())
	f.history(post, "", want)
}

func TestVoiceNotesAndForwardsArrive(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.connect()
	post, shown := f.post("card1")
	f.server.VoiceNote(f.ana, shown, []byte("OggS closed"), time.Second)
	f.server.Forward(f.ana, shown, "from the family chat", photo)

	equal(f, f.download(last(f, f.hears(post, "").Files)), "OggS closed")
	forwarded := last(f, f.hears(post, "").Files)
	f.server.ExpireLinks()
	equal(f, f.download(forwarded), string(photo.Data))
}

func TestAnExpiredLinkIsRenewedAfterARestart(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.connect()
	post, shown := f.post("card1")
	sent := f.server.Reply(f.ana, shown, "", photo)
	file := last(f, f.hears(post, "").Files)

	f.server.ExpireLinks()
	f.restart(f.server.APIURL())
	equal(f, f.download(file), string(photo.Data))

	f.server.Delete(sent)
	_, err := f.bot.Download(f.ctx, file)
	f.fails(err, channels.Rejected, "deleted")
}

func TestFilesComeOnlyFromDiscord(t *testing.T) {
	f := start(t, discordsim.Options{})
	// The simulator is a foreign host to a bot that reaches its API through the tap.
	f.tap(nil)
	post, shown := f.post("card1")
	f.server.Reply(f.ana, shown, "", photo)
	replies, _, err := f.bot.History(f.ctx, post, "")
	f.must(err)
	file := last(f, last(f, replies).Files)
	equal(f, strings.HasPrefix(file.Source, strings.TrimSuffix(f.server.APIURL(), "/api")), true)

	_, err = f.bot.Download(f.ctx, file)
	f.fails(err, channels.Rejected, "leads away")
	equal(f, f.server.Calls(sim.Download), 0)
}
