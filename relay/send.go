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
	if err := b.prepare(ctx, submission); err != nil {
		return Receipt{}, err
	}

	receipt := Receipt{Threads: []Sent{}, Configured: len(b.settings) > 0}
	if len(b.requests)+len(b.updates)+len(b.settings) > 0 {
		committed, err := t.Store.Commit(ctx, t.Name, s.once(t, "send", sending.Key, s.journalled(b.name(), t.afterFiles(ctx, b.write()))))
		if err != nil {
			return Receipt{}, err
		}
		if receipt.Threads, err = t.sent(ctx, committed); err != nil {
			return Receipt{}, err
		}
	}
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

// effect is the stored part of a Sent.
type effect struct {
	Ref    mess.Ref `json:"ref"`
	Effect Effect   `json:"effect"`
	Before int      `json:"before,omitempty"`
}

func (t *running) sent(ctx context.Context, committed store.Committed) ([]Sent, error) {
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
		sent[i] = Sent{View: view, Effect: effects[i].Effect, Before: effects[i].Before}
	}
	return sent, nil
}
