package channeltest

import (
	"context"
	"fmt"
	"time"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
)

// operation is a call that can be made to go wrong.
type operation struct {
	call sim.Call
	// needs is nil for a call that every platform has.
	needs func(channels.Platform) bool
	do    func(*fixture, channels.Post, channels.Reply) error
	// found looks for what the call created. It is nil for a call that does no
	// harm when it is repeated.
	found func(*fixture, channels.Post) bool
}

var operations = []operation{
	{
		call: sim.PostCard,
		do: func(f *fixture, _ channels.Post, _ channels.Reply) error {
			_, err := f.platform.PostCard(f.ctx, f.channel, sampleCard("card2"))
			return err
		},
		found: func(f *fixture, _ channels.Post) bool {
			cards, err := f.history.FindCards(f.ctx, f.channel, longAgo())
			f.must(err)
			return len(cards) == 2 && cards[1].Key == "card2"
		},
	},
	{
		call: sim.PostReply,
		do: func(f *fixture, post channels.Post, _ channels.Reply) error {
			return f.platform.Say(f.ctx, post, channels.Remark{Key: "remark1", Text: "The left one"})
		},
		found: func(f *fixture, post channels.Post) bool {
			found, err := f.history.FindRemark(f.ctx, post, "remark1", longAgo())
			f.must(err)
			return found
		},
	},
	{call: sim.EditCard, do: func(f *fixture, post channels.Post, _ channels.Reply) error {
		return f.platform.EditCard(f.ctx, post, sampleCard("card1"))
	}},
	{call: sim.React, needs: offers[channels.Reactor], do: func(f *fixture, post channels.Post, reply channels.Reply) error {
		return channels.ReactionsOf(f.platform).React(f.ctx, post, reply.Spot, channels.Received)
	}},
	{call: sim.ReadBack, needs: offers[channels.Historian], do: func(f *fixture, post channels.Post, _ channels.Reply) error {
		_, _, err := f.history.History(f.ctx, post, "")
		return err
	}},
	{call: sim.Download, do: func(f *fixture, _ channels.Post, reply channels.Reply) error {
		body, err := f.platform.Download(f.ctx, reply.Files[0])
		if err != nil {
			return err
		}
		return body.Close()
	}},
}

// failure is one row of the error table.
type failure struct {
	name string
	operation
	effect sim.Effect
}

func failures() []failure {
	var rows []failure
	for _, op := range operations {
		for name, effect := range map[string]sim.Effect{
			"an outage": sim.Unavailable, "a lost answer": sim.LostAnswer,
			"a lost request": sim.LostRequest, "a rate limit": sim.RateLimited,
		} {
			rows = append(rows, failure{fmt.Sprintf("%s meets %s", op.call, name), op, effect})
		}
	}
	return rows
}

func (row failure) test(f *fixture) {
	const retryAfter = 90 * time.Second
	post, reply := f.answeredCard()
	before := f.chat.Calls(row.call)
	f.chat.Inject(sim.Fault{Call: row.call, Effect: row.effect, RetryAfter: retryAfter})
	err := row.do(f, post, reply)
	equal(f, "calls, as an adapter never retries", f.chat.Calls(row.call)-before, 1)

	switch {
	case row.effect == sim.RateLimited:
		if wait := f.fails(err, channels.RateLimited).RetryAfter; wait < retryAfter-time.Second || wait > retryAfter+time.Second {
			f.Errorf("RetryAfter = %v, want %v", wait, retryAfter)
		}
	case row.found == nil || row.effect == sim.Unavailable:
		f.fails(err, channels.Temporary, channels.Uncertain)
		f.deliver(func() error { return row.do(f, post, reply) })
	default:
		f.fails(err, channels.Uncertain)
		if f.history != nil {
			equal(f, "found afterwards", row.found(f, post), row.effect == sim.LostAnswer)
		}
	}
}

// answeredCard posts a card and has Ana answer it with a photo.
func (f *fixture) answeredCard() (channels.Post, channels.Reply) {
	f.Helper()
	post, card := f.post(sampleCard("card1"))
	if f.history == nil {
		f.connect()
	}
	f.chat.Reply(f.ana, card, "Closed", photo())
	if f.history == nil {
		return post, next(f, f.relay.Replies)
	}
	return post, f.historyIs(post, "Closed")[0]
}

func abandonedPostIsUncertain(f *fixture) {
	release := make(chan struct{})
	defer close(release)
	f.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.Stall, Until: release})
	ctx, abandon := context.WithCancel(f.ctx)
	defer abandon()
	result := make(chan error, 1)
	go func() {
		_, err := f.platform.PostCard(ctx, f.channel, sampleCard("card1"))
		result <- err
	}()
	f.await("the card", func() bool { return len(f.chat.Messages(f.channel)) == 1 })

	f.post(sampleCard("card2")) // the stalled call holds up no other
	abandon()
	f.fails(next(f, result), channels.Uncertain)
}

func lostAccessIsBroken(f *fixture) {
	f.chat.SetBotAccess(f.channel, false)
	_, err := f.platform.PostCard(f.ctx, f.channel, sampleCard("card1"))
	f.fails(err, channels.Broken)
	_, err = f.platform.Check(f.ctx, channels.Address{Channel: f.channel})
	f.fails(err, channels.Broken)

	f.chat.SetBotAccess(f.channel, true)
	f.post(sampleCard("card1"))
}

func unknownChannelIsBroken(f *fixture) {
	for _, channel := range []string{f.channel[:len(f.channel)-4] + "9876", "../not an id"} {
		_, err := f.platform.Check(f.ctx, channels.Address{Channel: channel})
		f.fails(err, channels.Broken)
	}
}

func signInPageIsNoFile(f *fixture) {
	_, reply := f.answeredCard()
	f.chat.Inject(sim.Fault{Call: sim.Download, Effect: sim.SignInPage})
	_, err := f.platform.Download(f.ctx, reply.Files[0])
	f.fails(err, channels.Temporary, channels.Broken, channels.Rejected)
}
