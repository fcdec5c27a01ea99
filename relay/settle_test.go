package relay_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/mess"
	"messrelay/relay/deliveries"
	"messrelay/relay/ops"
	"messrelay/store"
)

// uncertain leaves a request whose card may or may not stand.
func uncertain(t *testing.T, effect sim.Effect) (*rig, string) {
	r, server := discordRig(t, discordsim.Options{})
	return r, r.leaveUncertain(server, effect)
}

func (r *rig) leaveUncertain(server *discordsim.Server, effect sim.Effect) string {
	r.start()
	r.delivered(r.ask("intent: First"))
	server.SetPermission(server.Channel(), discordsim.ReadMessageHistory, false)
	r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: effect})
	ref := r.ask("intent: Look")
	r.pass("it is given up", func() bool { return r.view(ref).Deliveries[0].State == store.Uncertain })
	return ref
}

func TestOnlyAPersonSettlesAnUncertainCard(t *testing.T) {
	t.Parallel()
	r, ref := uncertain(t, sim.LostRequest)
	report, err := ops.Undelivered.Call(r.ctx, r.agent(), deliveries.Lookup{})
	r.must(err)
	same(r, "the one that is listed", len(report.Threads) == 1 && string(report.Threads[0].Ref) == ref, true)
	_, err = ops.Settle.Call(r.ctx, r.agent(), deliveries.Settlement{Ref: ref, As: deliveries.Retry})
	r.refused(err, mess.Invalid, "a person must look")
	_, err = ops.Settle.Call(r.ctx, r.agent(), deliveries.Settlement{Ref: ref, As: deliveries.Missing})
	r.refused(err, mess.Forbidden, "admin")

	_, err = ops.Settle.Call(r.ctx, r.owner(), deliveries.Settlement{Ref: ref, As: deliveries.Missing})
	r.must(err)
	r.delivered(ref)
	_, err = ops.Settle.Call(r.ctx, r.agent(), deliveries.Settlement{Ref: ref, As: deliveries.Retry})
	r.refused(err, mess.Invalid, "would make a double")
}

// slowToGiveUp holds back the answer to the commit that calls a card uncertain.
type slowToGiveUp struct {
	store.Store
	until context.Context
}

func (s slowToGiveUp) Commit(ctx context.Context, tenant store.Tenant, w store.Write) (store.Committed, error) {
	committed, err := s.Store.Commit(ctx, tenant, w)
	if slices.ContainsFunc(committed.Records, store.Stuck.Has) {
		<-s.until.Done()
	}
	return committed, err
}

func TestACardThatIsSettledAsTheOutboxGivesUpIsSentAgain(t *testing.T) {
	t.Parallel()
	r, server := discordRig(t, discordsim.Options{})
	settling, settled := context.WithCancel(r.ctx)
	defer settled()
	r.through = slowToGiveUp{r.store, settling}
	ref := r.leaveUncertain(server, sim.LostRequest)
	_, err := ops.Settle.Call(r.ctx, r.owner(), deliveries.Settlement{Ref: ref, As: deliveries.Missing})
	r.must(err)
	settled()
	r.delivered(ref)
}

func TestACardThatIsVouchedForIsNeverSentAgain(t *testing.T) {
	t.Parallel()
	r, ref := uncertain(t, sim.LostAnswer)
	_, err := ops.Settle.Call(r.ctx, r.owner(), deliveries.Settlement{Ref: ref, As: deliveries.Arrived})
	r.must(err)
	r.act("ben", ref, channels.ActClaim, "")
	same(r, "it stays delivered", r.isDelivered(ref), true)
	same(r, "what is lacking is said", strings.Contains(r.dispatch(ref).Deliveries[0].Problem, "--link"), true)
	same(r, "posts", r.chat.Calls(sim.PostCard), 2)
}

// keepsUp checks that a card which was uncertain, and is claimed, is like any other.
func (r *rig) keepsUp(ref string) {
	r.t.Helper()
	card := r.delivered(ref)
	same(r, "it still offers Claim", slices.Contains(card.Buttons, "Claim"), false)
	r.chat.Reply(r.ana, card, "On my way")
	r.settle("the reply is heard", func() bool { return strings.Contains(r.said(ref), "On my way") })
	same(r, "posts", r.chat.Calls(sim.PostCard), 2)
}

func TestAClickShowsWhereAnUncertainCardStands(t *testing.T) {
	t.Parallel()
	for _, vouched := range []bool{false, true} {
		r, ref := uncertain(t, sim.LostAnswer)
		if vouched {
			_, err := ops.Settle.Call(r.ctx, r.owner(), deliveries.Settlement{Ref: ref, As: deliveries.Arrived})
			r.must(err)
		}
		r.click(r.ana, r.cards()[1], "Claim")
		r.keepsUp(ref)
	}
}

func TestALinkShowsWhereAnUncertainCardStands(t *testing.T) {
	t.Parallel()
	r, ref := uncertain(t, sim.LostAnswer)
	r.act("ben", ref, channels.ActClaim, "")
	arrived := func(channel, id string) error {
		_, err := ops.Settle.Call(r.ctx, r.owner(), deliveries.Settlement{Ref: ref, As: deliveries.Arrived, Link: "https://discord.com/channels/1/" + channel + "/" + id})
		return err
	}
	first, card := r.cards()[0], r.cards()[1]
	r.refused(arrived("123456789012345678", card.ID), mess.Invalid, "Copy Message Link")
	r.refused(arrived(first.Channel, first.ID), mess.Invalid, "leads to the card of")
	r.must(arrived(card.Channel, card.ID))
	r.keepsUp(ref)
}

func TestAFailedCardCanBeRetried(t *testing.T) {
	t.Parallel()
	r, _ := slackRig(t)
	r.start()
	r.chat.SetBotAccess(r.chat.Channel(), false)
	ref := mess.Ref(r.tell("Deployed"))
	r.stop()
	// No simulator refuses a card that fits the limits.
	_, err := r.store.Commit(r.ctx, "home", store.Write{Refs: []mess.Ref{ref}, Decide: func(s store.Snapshot) (store.Change, error) {
		record := s.Records[ref]
		d := record.Deliveries[0]
		d.State, d.Problem = store.Failed, "refused"
		record.Deliveries = []store.Delivery{d}
		return store.Change{Put: []store.Record{record}}, nil
	}})
	r.must(err)
	r.chat.SetBotAccess(r.chat.Channel(), true)
	r.start()

	retry := deliveries.Settlement{Ref: string(ref), As: deliveries.Retry}
	_, err = ops.Settle.Call(r.ctx, r.as("other", mess.AgentRole, ""), retry)
	r.refused(err, mess.Forbidden, "someone else's")
	_, err = ops.Settle.Call(r.ctx, r.agent(), retry)
	r.must(err)
	r.delivered(string(ref))
}
