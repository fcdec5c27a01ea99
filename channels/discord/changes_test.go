package discord_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

// changes reads every page of a gap.
func (f *fixture) changes(since time.Time) (all channels.Changes) {
	f.Helper()
	for more := true; more; more = all.Next != "" {
		page, err := f.bot.Changes(f.ctx, f.channel, channels.Gap{Since: since}, all.Next)
		f.must(err)
		all = channels.Changes{Threads: append(all.Threads, page.Threads...), Messages: append(all.Messages, page.Messages...), Next: page.Next}
	}
	return all
}

func TestChangesCostWhatWasMissed(t *testing.T) {
	for _, kind := range []string{"text", "forum"} {
		t.Run(kind, func(t *testing.T) {
			clock := clockwork.NewFakeClockAt(time.Now())
			f := start(t, discordsim.Options{Clock: clock})
			_, elsewhere := f.post("other")
			if f.channel = f.server.AddChannel("chores"); kind == "forum" {
				f.channel = f.server.AddForum("chores")
			}
			_, quiet := f.post("quiet")
			_, active := f.post("active")
			_, archived := f.post("archived")
			f.server.Reply(f.ana, quiet, "before the gap")
			clock.Advance(time.Hour)
			since := clock.Now()

			f.server.Reply(f.ana, elsewhere, "in another channel")
			want := []channels.Activity{
				{Root: active.ID, Latest: f.server.Reply(f.ana, active, "one").ID},
				{Root: archived.ID, Latest: f.server.Reply(f.ana, archived, "two").ID},
			}
			f.server.ArchiveThread(archived)
			wire := f.tap(nil)
			equal(f, f.changes(since).Threads, want)
			if calls := len(wire.take()); calls > 5 {
				t.Errorf("%d calls", calls)
			}
		})
	}
}

func TestChangesPageThroughArchivedThreadsAndMessages(t *testing.T) {
	const many = 130
	clock := clockwork.NewFakeClockAt(time.Now())
	f := start(t, discordsim.Options{Clock: clock})
	post, shown := f.post("card1")
	clock.Advance(time.Hour)
	since := clock.Now()
	for i := range many {
		chatter := f.server.Post(f.ana, f.channel, fmt.Sprint("chatter ", i))
		f.server.Reply(f.ana, chatter, "in a thread")
		clock.Advance(time.Millisecond)
		f.server.ArchiveThread(chatter)
	}
	f.server.ReplyInChannel(f.ana, shown, "beside the card")
	f.server.Post(f.ana, f.channel, f.server.BotRoleMention()+" yes")

	all := f.changes(since)
	equal(f, []int{len(all.Threads), len(all.Messages)}, []int{many, many + 2})
	beside, stray := all.Messages[many], all.Messages[many+1]
	equal(f, []any{beside.Root, beside.UnderBot}, []any{post.ID, true})
	equal(f, []any{stray.Root, stray.ToBot, stray.Text}, []any{"", true, "yes"})
	equal(f, all.Messages[0].ToBot, false)
}

func TestChangesFindTheCardsOfDirectMessages(t *testing.T) {
	clock := clockwork.NewFakeClockAt(time.Now())
	f := start(t, discordsim.Options{Clock: clock})
	f.channel = f.server.DirectChannel(f.ana)
	first, firstShown := f.post("card1")
	second, _ := f.post("card2")
	clock.Advance(time.Hour)
	f.server.Post(f.ana, f.channel, "plain")
	f.server.Reply(f.ana, firstShown, "to the first")
	f.server.Post(f.ana, f.channel, "plain again")

	var roots []string
	for _, m := range f.changes(clock.Now()).Messages {
		roots = append(roots, m.Root)
	}
	equal(f, roots, []string{second.ID, first.ID, second.ID})
	equal(f, f.server.Calls(sim.ReadBack), 2)
}

func TestHistoryKeepsThePagesBeforeAFailure(t *testing.T) {
	f := start(t, discordsim.Options{})
	post, shown := f.post("card1")
	var texts []string
	for i := range 150 {
		texts = append(texts, fmt.Sprint(i))
		f.server.Reply(f.ana, shown, texts[i])
	}
	f.tap(func(w http.ResponseWriter, r *http.Request) bool {
		later := r.URL.Query().Has("after") && r.URL.Query().Get("after") != post.ID
		if later {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return later
	})
	replies, cursor, err := f.bot.History(f.ctx, post, "")
	f.fails(err, channels.Temporary)
	equal(f, len(replies), 99) // The page begins with the thread's own notice.
	f.restart(f.server.APIURL())
	f.history(post, cursor, texts[99:]...)
}

func TestHistoryShowsEditsAndDeletionsBesideTheCard(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.connect()
	post, shown := f.post("card1")
	sent := f.server.ReplyInChannel(f.ana, shown, "50 mg")
	f.hears(post, "50 mg")
	f.history(post, "", "50 mg")
	f.server.Edit(sent, "5 mg")
	f.hears(post, "5 mg")
	f.history(post, "", "5 mg")
	f.server.Delete(sent)
	next(f, f.relay.Retractions)
	f.history(post, "")
}

func TestOnlyASingleDeletionIsReported(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.connect()
	_, shown := f.post("card1")
	_, other := f.post("card2")
	f.server.Purge(f.server.Reply(f.ana, shown, "one"), f.server.Reply(f.ana, shown, "two"))
	f.server.Reply(f.ana, other, "three")
	f.server.DeleteThread(other)
	sent := f.server.Reply(f.ana, shown, "four")
	f.server.Delete(sent)
	gone := next(f, f.relay.Retractions)
	equal(f, []string{gone.ID, gone.Channel}, []string{sent.ID, f.channel})
}

func TestThumbsAreHeardAndReadBack(t *testing.T) {
	for _, kind := range []string{"text", "forum", "direct"} {
		t.Run(kind, func(t *testing.T) {
			f := start(t, discordsim.Options{})
			f.channel = map[string]string{"text": f.channel, "forum": f.server.AddForum("chores"), "direct": f.server.DirectChannel(f.ana)}[kind]
			f.connect()
			post, shown := f.post("card1")
			f.server.React(f.ana, f.server.Reply(f.ana, shown, "mine"), "👍")
			f.must(f.bot.React(f.ctx, post, next(f, f.relay.Replies).Spot, channels.Received))
			f.server.React(f.ana, shown, "🎉")
			f.server.React(f.ana, shown, "👎🏽")
			f.server.SuperReact(f.ana, shown, "👍")

			read, err := f.bot.Thumbs(f.ctx, post)
			f.must(err)
			equal(f, len(read), 2)
			for i, up := range []bool{false, true} {
				heard := next(f, f.relay.Thumbs)
				heard.Who.Groups = nil
				want := channels.Thumb{
					Origin: channels.Origin{Channel: f.channel, Direct: kind == "direct"},
					On:     post.ID, Who: channels.Person{ID: f.ana.ID, Name: "Ana"}, Up: up,
				}
				equal(f, []channels.Thumb{heard, read[i]}, []channels.Thumb{want, want})
			}
			f.server.Delete(shown)
			_, err = f.bot.Thumbs(f.ctx, post)
			f.fails(err, channels.CardLost)
		})
	}
}

func TestAStrayMessageCanBeAnswered(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.connect()
	f.server.Post(f.ana, f.channel, "lunch?")
	f.server.Post(f.ana, f.channel, "yes "+f.server.BotMention())
	stray := f.hears(channels.Post{Channel: f.channel}, "yes")
	for range 2 {
		f.must(f.bot.Tell(f.ctx, stray, "Answer under the card, @everyone"))
	}
	all := f.server.Messages(f.channel)
	equal(f, []any{len(all), last(f, all).Pings}, []any{3, []string{f.ana.ID}})

	f.server.Reply(f.ana, all[0], "under a person")
	equal(f, next(f, f.relay.Replies).UnderBot, false)
	_, err := f.bot.PostCard(f.ctx, f.channel, card("card1"))
	f.must(err)
	f.server.Reply(f.ana, last(f, f.server.Messages(f.channel)), "in her own thread, under the bot")
	equal(f, next(f, f.relay.Replies).UnderBot, true)
}

func TestWipeLeavesTheCardAndWhatPeopleWrote(t *testing.T) {
	for _, kind := range []string{"text", "forum", "direct"} {
		t.Run(kind, func(t *testing.T) {
			f := start(t, discordsim.Options{})
			f.channel = map[string]string{"text": f.channel, "forum": f.server.AddForum("chores"), "direct": f.server.DirectChannel(f.ana)}[kind]
			post, shown := f.post("card1")
			other, otherShown := f.post("card2")
			f.say(post, shown, "The password is X")
			f.say(other, otherShown, "Kept")
			f.server.Reply(f.ana, shown, "mine")
			f.must(f.bot.Archive(f.ctx, post))
			for range 3 {
				f.must(f.bot.Wipe(f.ctx, post, "Erased"))
			}
			left := f.server.Thread(shown)
			equal(f, []any{len(left), left[0].Text, len(f.server.Thread(otherShown))}, []any{1, "mine", 1})
			equal(f, len(f.server.Messages(f.channel)), 2)
			equal(f, f.server.ThreadInfo(shown).Name == "Erased", kind != "direct")
		})
	}
}
