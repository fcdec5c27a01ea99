package postgres

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/jackc/pgx/v5"

	"messrelay/mess"
	"messrelay/store"
)

var errNoHolder = mess.Refuse(mess.Unavailable, "no replica does this work just now; try again in a moment")

// Ask implements store.Cluster. The question and its answer go through a row,
// since a notification holds little.
func (s *Store) Ask(ctx context.Context, work string, question []byte) ([]byte, error) {
	id, answered := rand.Text(), newSignal()
	s.asked.Store(id, answered)
	defer s.asked.Delete(id)
	_, err := only(collect(ctx, s, pgx.RowTo[string], `
		WITH asked AS (INSERT INTO questions SELECT $1, holder, $3 FROM leases WHERE name = $2 AND holder IS NOT NULL RETURNING replica)
		SELECT pg_notify($4, concat_ws(' ', $5::text, replica, $1))::text FROM asked`, id, work, question, s.channel, questionAsked))
	if errors.Is(err, store.ErrNotFound) {
		return nil, errNoHolder
	} else if err != nil {
		return nil, err
	}

	for {
		select {
		case <-answered:
		case <-ctx.Done():
		case <-s.closing.Done():
		}
		// A row goes with its replica's lease, and so does one that this fails to remove.
		givingUp := ctx.Err() != nil || s.closing.Err() != nil
		answer, err := only(collect(context.WithoutCancel(ctx), s, pgx.RowTo[[]byte], `
			WITH gone AS (DELETE FROM questions WHERE id = $1 AND ($2 OR answer IS NOT NULL) RETURNING answer)
			SELECT answer FROM gone UNION ALL SELECT NULL FROM questions WHERE id = $1 AND NOT EXISTS (SELECT FROM gone)`, id, givingUp))
		switch {
		case answer != nil:
			return answer, nil
		case errors.Is(err, store.ErrNotFound), err == nil && givingUp:
			return nil, errNoHolder
		case err != nil:
			return nil, err
		}
	}
}

func (l *lease) reply(id string) {
	s := l.store
	question, err := only(collect(l, s, pgx.RowTo[[]byte], `SELECT question FROM questions WHERE id = $1`, id))
	if err != nil {
		return
	}
	batch := &pgx.Batch{}
	batch.Queue(`UPDATE questions SET answer = $2 WHERE id = $1`, id, l.answer(l, question))
	batch.Queue(notify, s.channel, notice(questionAnswered, l.id, id))
	_ = s.send(l, batch) // Whoever asked gives up in time.
}
