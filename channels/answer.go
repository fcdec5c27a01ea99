package channels

import "context"

// Answerer is a Platform on which a notice is one more message, so that a click is
// better answered by its card alone. Without it, every click gets its notice.
type Answerer interface {
	// AnswerWithCard is EditCard for a person who is waiting. With a Click's Token, the
	// edit is also that click's acknowledgement.
	AnswerWithCard(ctx context.Context, post Post, token string, card Card) error
}
