package outbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// post sends a job's card, and returns how long the job should then wait.
func (q *queue) post(j *job) time.Duration {
	r, d := q.current(j)
	ref := r.Thread.Ref
	if j.card.unconfirmed && !q.mayRepeat(j, r, d) {
		j.card.inherited = false
		return 0
	}
	if !q.wantsCard(r) {
		if q.mayHaveHeard(d) {
			return q.pauseAfter(j, q.adopt(r, d, standing{Post: channels.Post{ID: d.Key}}))
		}
		return q.pauseAfter(j, q.change(ref, func(r store.Record) (store.Record, error) {
			if q.wantsCard(r) {
				return r, planner.ErrUnchanged
			}
			return planner.Unwanted(r, q.to.Name), nil
		}))
	}

	card, overflow := q.to.Card(r, d.Key)
	onCard, beneath := q.requestFiles(r.Thread)
	stands := standing{shown: digest(card), whole: r.Revision == 1 && overflow == "" && card.Uncut == nil && len(beneath) == 0}
	card.Files = onCard
	card.Mentions = q.mentions(r.Thread)
	if mark := q.markSending(r, d); q.to.OneWay() != nil {
		card.Subject.Connected = mark
	} else if mark != nil && mark() != nil {
		return j.nextPause()
	}
	if q.mayHaveHeard(d) && len(r.Thread.Messages) > 1 {
		stands.shown = "" // It may drop this as a repeat, so the news must follow by itself.
	}
	send := func(ctx context.Context) (err error) {
		stands.Post, err = q.platform.PostCard(ctx, q.to.Place().Channel, card)
		return err
	}
	// A replica that lost its lease mid-post tells the new leader, which may post the card too.
	defer func() {
		if q.planner.LeaseContext().Err() != nil {
			q.to.ReportStray(ref, d.Queued)
		}
	}()
	failure := q.try(postCard, send)
	if len(card.Files) > 0 && isRefused(failure) {
		// The files may be all that is wrong, and they must hold up no card.
		card.Files, stands.filesRefused, stands.whole = nil, true, false
		failure = q.try(postCard, send)
	}
	if failure != nil {
		q.unmarkSending(j, failure)
		return q.postFailed(j, failure)
	}

	q.posted(j, d)
	if err := q.adopt(r, d, stands); err != nil {
		j.card.unconfirmed = q.mayStand(store.Delivery{Sending: true})
		return j.nextPause()
	}
	// Check this after storing the card: the catch-up of any later gap finds it there.
	q.mu.Lock()
	missed := j.gap
	q.mu.Unlock()
	if missed {
		_ = q.listener.CardFound(q.to.Name, ref, func() error { return nil })
	}
	return 0
}

func (q *queue) wantsCard(r store.Record) bool {
	return q.to.ForApprovals() && len(r.Waiting()) > 0 || planner.WantsCard(q.to.Sees(r.Thread)) && !planner.Withdrawn(r, q.to.Name)
}

// mentions are those whom the channel pings for a request.
func (q *queue) mentions(t mess.Thread) []channels.Mention {
	var all []channels.Mention
	for _, who := range q.to.Config.Mention[t.Priority] {
		all = append(all, channels.Mention{Kind: channels.MentionKind(who.Kind), ID: who.ID})
	}
	return all
}

func (q *queue) posted(j *job, d store.Delivery) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.health.postRefused = false
	q.health.pause.Reset()
	q.to.SetProblem("")
	if j.resent {
		q.scheduleDeduplication(j.record.Thread.Ref, d)
	}
	j.memory = memory{}
}

func (q *queue) postFailed(j *job, failure *channels.Error) time.Duration {
	r, d := q.current(j)
	if q.hopeless(r, d, failure) {
		return q.giveUp(j, d, store.Failed, failure.Message)
	}
	switch failure.Kind {
	case channels.Broken:
		q.mu.Lock()
		defer q.mu.Unlock()
		q.health.postRefused = true
		q.broken(failure)
		return 0
	case channels.Rejected:
		q.planner.Log.Error("a card was refused", "ref", r.Thread.Ref, "destination", q.to.Name, "problem", failure.Message)
		return q.giveUp(j, d, store.Failed, failure.Message)
	case channels.Uncertain:
		j.card = attempt{unconfirmed: true}
	case channels.RateLimited:
		// The rate limit pauses all new cards, so that they keep their order.
		q.postpone(j, failure)
		return 0
	}
	return q.postpone(j, failure)
}

func (q *queue) giveUp(j *job, d store.Delivery, state store.DeliveryState, problem string) time.Duration {
	r, _ := q.current(j)
	err := q.save(r.Thread.Ref, d, func(_ store.Record, d *store.Delivery) {
		d.State, d.Problem, d.Sending = state, problem, d.Sending && state != store.Uncertain
	})
	if err == nil {
		// Whoever queues the card again, even before this turn ends, has decided that it is to be posted.
		j.card = attempt{}
	}
	return q.pauseAfter(j, err)
}

// pauseAfter keeps a job from spinning on a store that fails.
func (q *queue) pauseAfter(j *job, err error) time.Duration {
	if err != nil {
		return j.nextPause()
	}
	return 0
}

// standing is a card that has been posted.
type standing struct {
	channels.Post
	// shown is its digest, if that is known.
	shown        string
	filesRefused bool
	// whole is set if it is known to hold all of the request.
	whole bool
}

// adopt records where a card stands, and queues what it had no room for.
// A card that leaves nothing to do is delivered in the same commit.
func (q *queue) adopt(r store.Record, was store.Delivery, card standing) error {
	t, post, shown := r.Thread, store.Post(card.Post), card.shown
	var first []store.Task
	if !card.whole {
		if text, files := q.rest(t, card.filesRefused); text != "" || len(files) > 0 {
			first = planner.Keyed(store.Task{Rest: true, CardFiles: card.filesRefused})
		}
	}
	return q.save(t.Ref, was, func(latest store.Record, d *store.Delivery) {
		d.Post, d.Shown, d.Cursor, d.Sending = post, shown, "", false
		d.State, d.Problem = store.Queued, ""
		d.Tasks = slices.Concat(first, d.Tasks)
		if shown != "" && len(d.Tasks) == 0 && unchanged(r, latest) {
			d.State = store.Delivered
		}
	})
}

// digest tells whether a card needs an edit.
func digest(card channels.Card) string {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q", []string{card.Title, card.Body, card.Footer, string(card.Tone)})
	if len(card.Details) > 0 {
		_, _ = fmt.Fprintf(hash, "%q", channels.PlainText(card.Details))
	}
	for _, f := range card.Fields {
		_, _ = fmt.Fprintf(hash, "%q%q%d", f.Name, f.Value, f.Time.Unix())
	}
	_, _ = fmt.Fprintf(hash, "%q%q", card.Menu, card.Buttons)
	if n := len(card.Subject.Thread.Messages); n > 0 {
		_, _ = fmt.Fprint(hash, n) // A robot is told of every message.
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}
