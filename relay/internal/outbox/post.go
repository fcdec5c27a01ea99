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
	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// post sends a job's card, and returns how long the job should then wait.
func (l *lane) post(j *job) time.Duration {
	r, d := l.current(j)
	ref := r.Thread.Ref
	if !l.wantsCard(r) {
		if l.mayHaveHeard(d) {
			return l.pauseAfter(j, l.adopt(r, d, standing{Post: channels.Post{ID: d.Key}}))
		}
		return l.pauseAfter(j, l.change(ref, func(r store.Record) (store.Record, error) {
			if l.wantsCard(r) {
				return r, ledger.ErrUnchanged
			}
			return ledger.Unwanted(r, l.to.Name), nil
		}))
	}

	card, overflow := l.to.Card(r, d.Key)
	onCard, beneath := l.requestFiles(r.Thread)
	stands := standing{shown: digest(card), whole: r.Revision == 1 && overflow == "" && len(beneath) == 0}
	card.Files = onCard
	card.Mentions = l.mentions(r.Thread)
	card.Subject.Connected = l.markSending(r, d)
	if l.mayHaveHeard(d) && len(r.Thread.Messages) > 1 {
		stands.shown = "" // It may drop this as a repeat, so the news must follow by itself.
	}
	send := func(ctx context.Context) (err error) {
		stands.Post, err = l.platform.PostCard(ctx, l.to.Place().Channel, card)
		return err
	}
	// After a pause that its clock did not see, a replica first learns of it from the store.
	defer func() {
		if l.ledger.Tenure().Err() != nil {
			l.to.ReportStray(ref, d.Queued)
		}
	}()
	failure := l.try(postCard, send)
	if len(card.Files) > 0 && isRefused(failure) {
		// The files may be all that is wrong, and they must hold up no card.
		card.Files, stands.filesRefused, stands.whole = nil, true, false
		failure = l.try(postCard, send)
	}
	if failure != nil {
		l.unmarkSending(j, failure)
		return l.postFailed(j, failure)
	}

	l.posted(j, d)
	if err := l.adopt(r, d, stands); err != nil {
		j.cardDoubt.open = l.mayStand(store.Delivery{Sending: true})
		return j.nextPause()
	}
	// This is asked last: a gap that ends later finds the card in the store.
	l.mu.Lock()
	missed := l.gapInPost
	l.mu.Unlock()
	if missed {
		_ = l.listener.CardFound(l.to.Name, ref, func() error { return nil })
	}
	return 0
}

func (l *lane) wantsCard(r store.Record) bool {
	return l.to.ForApprovals() && len(r.Waiting()) > 0 || ledger.WantsCard(l.to.Sees(r.Thread)) && !ledger.Withdrawn(r, l.to.Name)
}

// mentions are those whom the channel pings for a request.
func (l *lane) mentions(t mess.Thread) []channels.Mention {
	var all []channels.Mention
	for _, who := range l.to.Config.Mention[t.Priority] {
		all = append(all, channels.Mention{Kind: channels.MentionKind(who.Kind), ID: who.ID})
	}
	return all
}

func (l *lane) posted(j *job, d store.Delivery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.health.postRefused = false
	l.health.pause.Reset()
	l.to.SetProblem("")
	if j.resent {
		l.lookForDoubles(j.record.Thread.Ref, d)
	}
	j.memory = memory{}
}

func (l *lane) postFailed(j *job, failure *channels.Error) time.Duration {
	r, d := l.current(j)
	if l.hopeless(r, d, failure) {
		return l.giveUp(j, d, store.Failed, failure.Message)
	}
	switch failure.Kind {
	case channels.Broken:
		l.mu.Lock()
		defer l.mu.Unlock()
		l.health.postRefused = true
		l.broken(failure)
		return 0
	case channels.Rejected:
		l.ledger.Log.Error("a card was refused", "ref", r.Thread.Ref, "destination", l.to.Name, "problem", failure.Message)
		return l.giveUp(j, d, store.Failed, failure.Message)
	case channels.Uncertain:
		j.cardDoubt.open = true
	case channels.RateLimited:
		// The gate holds the whole queue, so that cards keep their order.
		l.postpone(j, failure)
		return 0
	}
	return l.postpone(j, failure)
}

func (l *lane) giveUp(j *job, d store.Delivery, state store.DeliveryState, problem string) time.Duration {
	r, _ := l.current(j)
	return l.pauseAfter(j, l.save(r.Thread.Ref, d, func(_ store.Record, d *store.Delivery) { d.State, d.Problem = state, problem }))
}

// pauseAfter keeps a job from spinning on a store that fails.
func (l *lane) pauseAfter(j *job, err error) time.Duration {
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

// adopt records where a card stands, and queues the start of its conversation.
// A card that leaves nothing to do is delivered in the same commit.
func (l *lane) adopt(r store.Record, was store.Delivery, card standing) error {
	t, post, shown := r.Thread, store.Post(card.Post), card.shown
	first := ledger.Opening(t, post)
	if !card.whole {
		if text, files := l.rest(t, card.filesRefused); text != "" || len(files) > 0 {
			first = append(first, store.Task{Rest: true, CardFiles: card.filesRefused})
		}
	}
	first = ledger.Keyed(first...)
	return l.save(t.Ref, was, func(latest store.Record, d *store.Delivery) {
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
	for _, f := range card.Fields {
		_, _ = fmt.Fprintf(hash, "%q%q%d", f.Name, f.Value, f.Time.Unix())
	}
	_, _ = fmt.Fprintf(hash, "%q%q", card.Menu, card.Buttons)
	if n := len(card.Subject.Thread.Messages); n > 0 {
		_, _ = fmt.Fprint(hash, n) // A robot is told of every message.
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}
