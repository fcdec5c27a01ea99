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

	select {
	case <-answered:
	case <-ctx.Done():
	case <-s.closing.Done():
	}
	// A row that this fails to remove goes with its replica's lease.
	answer, err := only(collect(context.WithoutCancel(ctx), s, pgx.RowTo[[]byte], `DELETE FROM questions WHERE id = $1 RETURNING answer`, id))
	if answer == nil && (err == nil || errors.Is(err, store.ErrNotFound)) {
		return nil, errNoHolder
	}
	return answer, err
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
