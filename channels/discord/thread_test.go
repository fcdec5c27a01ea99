package discord_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/internal/channeltest"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

func TestAnArchivedThreadIsReopened(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.connect()
	post, shown := f.post("card1")
	f.server.Reply(f.ana, shown, "closed")
	reply := f.hears(post, "closed")

	for range 2 {
		f.must(f.bot.Archive(f.ctx, post))
	}
	equal(f, f.server.ThreadInfo(shown).Archived, true)
	f.history(post, "", "closed")
	f.must(f.bot.React(f.ctx, post, reply.Spot, channels.Completed))
	equal(f, last(f, f.server.Thread(shown)).Reactions, []string{"✅"})

	f.server.ArchiveThread(shown)
	f.say(post, shown, "One more?")
}

func TestWithoutAThreadTheConversationGoesOnInReplies(t *testing.T) {
	deny := func(p discordsim.Permission) func(*fixture) (channels.Post, sim.Message) {
		return func(f *fixture) (channels.Post, sim.Message) {
			f.server.SetPermission(f.channel, p, false)
			return f.post("card1")
		}
	}
	for name, post := range map[string]func(*fixture) (channels.Post, sim.Message){
		"no right to open one":  deny(discordsim.CreatePublicThreads),
		"no right to write one": deny(discordsim.SendMessagesInThreads),
		"too many": func(f *fixture) (channels.Post, sim.Message) {
			f.post("card0")
			return f.post("card1")
		},
		"too many to reopen": func(f *fixture) (channels.Post, sim.Message) {
			post, shown := f.post("card1")
			f.server.ArchiveThread(shown)
			f.post("card2")
			return post, shown
		},
		"locked": func(f *fixture) (channels.Post, sim.Message) {
			post, shown := f.post("card1")
			f.server.LockThread(shown)
			return post, shown
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, discordsim.Options{MaxActiveThreads: 1})
			f.connect()
			post, shown := post(f)
			remark := f.say(post, shown, "Which door?")
			equal(f, len(remark.Pings), 0)
			f.server.ReplyInChannel(f.ana, remark, "the left")
			f.hears(post, "the left")
			f.history(post, "", "the left")
			found, err := f.bot.FindRemark(f.ctx, post, "Which door?", time.Time{})
			f.must(err)
			equal(f, found, true)
			f.must(f.bot.Archive(f.ctx, post))

			f.server.Delete(shown)
			f.fails(f.bot.Say(f.ctx, post, channels.Remark{Key: "late", Text: "Thanks"}), channels.CardLost)
		})
	}
}

func TestAForumHoldsEachCardInAPost(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.channel = f.server.AddForum("requests")
	place, err := f.check()
	f.must(err)
	equal(f, place, channels.Place{Channel: f.channel, ShardKey: place.ShardKey, Name: "requests"})
	f.connect()
	post, shown := f.post("card1")
	equal(f, f.server.ThreadInfo(shown).Name, "Is the door closed?")

	_, err = f.server.Click(f.ctx, f.ana, shown, "Claim")
	f.must(err)
	equal(f, next(f, f.relay.Clicks).Channel, f.channel)
	f.say(post, shown, "The left one")
	f.server.Reply(f.ana, shown, "closed")
	f.hears(post, "closed")
	f.history(post, "", "closed")

	f.must(f.bot.Archive(f.ctx, post))
	f.server.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.LostAnswer})
	_, err = f.bot.PostCard(f.ctx, f.channel, card("card2"))
	f.fails(err, channels.Uncertain)
	found, err := f.bot.FindCards(f.ctx, f.channel, f.clock.Now())
	f.must(err)
	equal(f, len(found), 2)
	equal(f, found[0], channels.Found{Key: "card1", Post: post})
	equal(f, found[1].Key, "card2")
	f.must(f.bot.Delete(f.ctx, found[1].Post))
	next(f, f.relay.Deletions)

	f.must(f.bot.EditCard(f.ctx, post, channels.Card{Title: "Done"}))
	equal(f, last(f, f.server.Messages(f.channel)).Text, "Done")
	f.server.Delete(shown)
	equal(f, next(f, f.relay.Deletions), channeltest.Deletion{Origin: channels.Origin{Channel: f.channel}, ID: post.ID})
	f.fails(f.bot.EditCard(f.ctx, post, card("card1")), channels.CardLost)
}

func TestARepeatedPostMakesOneCardAndADeletedOneComesBack(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.server.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.LostAnswer})
	_, err := f.bot.PostCard(f.ctx, f.channel, card("card1"))
	f.fails(err, channels.Uncertain)
	for range 6 {
		_, shown := f.post("card1")
		equal(f, len(f.server.Messages(f.channel)), 1)
		f.server.Delete(shown)
	}
}

func TestARemarkIsNotRepeatedLongAfterACrash(t *testing.T) {
	discordTime := clockwork.NewFakeClockAt(time.Now())
	f := start(t, discordsim.Options{Clock: discordTime})
	since := discordTime.Now()
	post, shown := f.post("card1")
	f.must(f.bot.Say(f.ctx, post, channels.Remark{Key: "remark0", Text: "Hello?"}))

	discordTime.Advance(time.Hour) // the nonce is forgotten
	f.restart(f.server.APIURL())
	for i := range 2 {
		key := fmt.Sprint("remark", i)
		_, err := f.bot.FindRemark(f.ctx, post, key, since)
		f.must(err)
		f.must(f.bot.Say(f.ctx, post, channels.Remark{Key: key, Text: "Hello?"}))
		equal(f, len(f.server.Thread(shown)), i+1)
	}
}
