package requests

import (
	"context"
	"encoding/json"
	"slices"

	"messrelay/mess"
	"messrelay/store"
)

// Sending is a MESS message on its way in.
type Sending struct {
	// Text is YAML or JSON.
	Text string `op:"text"`
	// Key makes it safe to send again for a day: a repeat gets the first Receipt.
	Key string `op:"key"`
	// Host, Project and Conversation are as in Workplace.
	Host         string `query:"host"`
	Project      string `query:"project"`
	Conversation string `query:"conversation"`
	// Abridge is as in Wait.
	Abridge int `query:"abridge"`
}

// Receipt says what a message did.
type Receipt struct {
	// Threads has one entry for each request, then one for each thread updated.
	Threads []Sent `json:"threads"`
	// Answers has one entry for each query.
	Answers []QueryAnswer `json:"answers,omitempty"`
	// Configured is set if a config item was applied.
	Configured bool `json:"configured,omitempty"`
	// Ignored names each of its keys that has no effect, and why.
	Ignored []string `json:"ignored,omitempty"`
}

// Sent is a thread that a message made or changed.
type Sent struct {
	View
	Effect Effect `json:"effect"`
	// Before is the Revision that the message was applied to: 0 for a request.
	Before int `json:"before"`
}

// Effect is what a message did to a thread.
type Effect string

// The effects.
const (
	Created Effect = "created"
	// Existing is a request that was already open, so nobody was asked again.
	Existing Effect = "existing"
	Updated  Effect = "updated"
)

// Send takes a MESS message. It is stored whole or not at all.
func (s Service) Send(ctx context.Context, sending Sending) (Receipt, error) {
	b := &batch{Service: s, now: s.Now(), from: Workplace{sending.Host, sending.Project, sending.Conversation}.Sign(s.Caller.Actor)}
	submission, err := mess.ParseSubmission(sending.Text, b.now, s.Config.Zone)
	if err != nil {
		return Receipt{}, err
	}
	// Queries are read first, so that a mistake in one stores nothing.
	queries, err := s.readQueries(submission.Queries)
	if err != nil {
		return Receipt{}, err
	}
	if err := s.Auth.AdmitBatch(ctx, s.Caller, len(submission.Requests), s.Config.Limits); err != nil {
		return Receipt{}, err
	}
	if err := b.prepare(ctx, submission); err != nil {
		return Receipt{}, err
	}
	if err := b.linkAccounts(ctx); err != nil {
		return Receipt{}, err
	}

	receipt := Receipt{Threads: []Sent{}, Configured: len(b.settings) > 0, Ignored: b.ignored}
	if len(b.requests)+len(b.updates)+len(b.settings) > 0 {
		committed, err := s.Commit(ctx, s.Once("send", sending.Key, s.Journalled(b.name(), s.AfterFiles(ctx, b.write()))))
		if err != nil {
			return Receipt{}, err
		}
		if receipt.Threads, err = s.sent(ctx, committed, sending.Abridge); err != nil {
			return Receipt{}, err
		}
	}
	return s.finish(ctx, receipt, queries)
}

// finish does what follows a message's commit.
func (s Service) finish(ctx context.Context, receipt Receipt, queries []query) (Receipt, error) {
	if receipt.Configured {
		if err := s.SettingsChanged(ctx); err != nil {
			return Receipt{}, err
		}
	}
	for _, q := range queries {
		answer, err := s.answer(ctx, q)
		if err != nil {
			return Receipt{}, err
		}
		receipt.Answers = append(receipt.Answers, answer)
	}
	return receipt, nil
}

// SendAgain answers a retry of a message that is stored.
func (s Service) SendAgain(ctx context.Context, sending Sending, first store.Committed) (Receipt, error) {
	threads, err := s.sent(ctx, first, sending.Abridge)
	if err != nil {
		return Receipt{}, err
	}
	// The message is read as of a time when its deadlines had not passed.
	then := s.Now()
	if len(threads) > 0 {
		then = threads[0].Thread.Created
	}
	// One that cannot be read is not the one that was stored, and has nothing to add.
	submission, _ := mess.ParseSubmission(sending.Text, then, s.Config.Zone)
	queries, _ := s.readQueries(submission.Queries)
	return s.finish(ctx, Receipt{Threads: threads, Configured: len(submission.Configs) > 0}, queries)
}

// effect is the stored part of a Sent.
type effect struct {
	Ref    mess.Ref `json:"ref"`
	Effect Effect   `json:"effect"`
	Before int      `json:"before,omitempty"`
}

func (s Service) sent(ctx context.Context, committed store.Committed, abridge int) ([]Sent, error) {
	s.AwaitFirstChecks(ctx, committed.Records)
	var effects []effect
	if err := json.Unmarshal(committed.Result, &effects); err != nil {
		return nil, err
	}
	records := make([]store.Record, len(effects))
	for i, e := range effects {
		r, err := s.Stored(ctx, committed, e.Ref)
		if err != nil {
			return nil, err
		}
		records[i] = r
	}
	sent := make([]Sent, len(effects))
	late := s.AwaitCommit(ctx, records)
	for i, view := range s.views(records) {
		view.Problems = slices.Concat(late, view.Problems, s.Warnings)
		sent[i] = Sent{View: view.abridged(abridge, view.Revision), Effect: effects[i].Effect, Before: effects[i].Before}
	}
	return sent, nil
}
