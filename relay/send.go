package relay

import (
	"context"
	"encoding/json"

	"messrelay/mess"
	"messrelay/store"
)

func (s *Session) send(ctx context.Context, sending Sending) (Receipt, error) {
	t, err := s.tenant()
	if err != nil {
		return Receipt{}, err
	}
	b := &batch{session: s, tenant: t, now: t.Now()}
	submission, err := mess.ParseSubmission(sending.Text, b.now, t.Config.Zone)
	if err != nil {
		return Receipt{}, err
	}
	// Queries are read first, so that a mistake in one stores nothing.
	queries, err := readQueries(submission.Queries, t)
	if err != nil {
		return Receipt{}, err
	}
	if err := s.countRequests(t, len(submission.Requests)); err != nil {
		return Receipt{}, err
	}
	if err := b.prepare(ctx, submission); err != nil {
		return Receipt{}, err
	}

	receipt := Receipt{Threads: []Sent{}, Configured: len(b.settings) > 0}
	if len(b.requests)+len(b.updates)+len(b.settings) > 0 {
		committed, err := s.commit(ctx, t, s.once(t, "send", sending.Key, s.journalled(b.name(), t.afterFiles(ctx, b.write()))))
		if err != nil {
			return Receipt{}, err
		}
		if receipt.Threads, err = s.sent(ctx, t, committed); err != nil {
			return Receipt{}, err
		}
	}
	return s.finish(ctx, t, receipt, queries)
}

// finish does what follows a message's commit.
func (s *Session) finish(ctx context.Context, t *running, receipt Receipt, queries []query) (Receipt, error) {
	if receipt.Configured {
		if err := t.settingsChanged(ctx); err != nil {
			return Receipt{}, err
		}
	}
	for _, q := range queries {
		answer, err := s.answer(ctx, t, q)
		if err != nil {
			return Receipt{}, err
		}
		receipt.Answers = append(receipt.Answers, answer)
	}
	return receipt, nil
}

// receiptAgain answers a retry of a message that is stored.
func (s *Session) receiptAgain(ctx context.Context, t *running, first store.Committed, sending Sending) (Receipt, error) {
	threads, err := s.sent(ctx, t, first)
	if err != nil {
		return Receipt{}, err
	}
	// The message is read as of a time when its deadlines had not passed.
	then := t.Now()
	if len(threads) > 0 {
		then = threads[0].Thread.Created
	}
	// One that cannot be read is not the one that was stored, and has nothing to add.
	submission, _ := mess.ParseSubmission(sending.Text, then, t.Config.Zone)
	queries, _ := readQueries(submission.Queries, t)
	return s.finish(ctx, t, Receipt{Threads: threads, Configured: len(submission.Configs) > 0}, queries)
}

// effect is the stored part of a Sent.
type effect struct {
	Ref    mess.Ref `json:"ref"`
	Effect Effect   `json:"effect"`
	Before int      `json:"before,omitempty"`
}

func (s *Session) sent(ctx context.Context, t *running, committed store.Committed) ([]Sent, error) {
	t.awaitFirstChecks(ctx, committed.Records)
	var effects []effect
	if err := json.Unmarshal(committed.Result, &effects); err != nil {
		return nil, err
	}
	records := make([]store.Record, len(effects))
	for i, e := range effects {
		r, err := t.stored(ctx, committed, e.Ref)
		if err != nil {
			return nil, err
		}
		records[i] = r
	}
	sent := make([]Sent, len(effects))
	for i, view := range t.committedViews(ctx, records) {
		sent[i] = Sent{View: s.withHeld(view, records[i]), Effect: effects[i].Effect, Before: effects[i].Before}
	}
	return sent, nil
}
