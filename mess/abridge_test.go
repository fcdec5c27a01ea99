package mess

import (
	"testing"

	"pgregory.net/rapid"
)

func TestAbridgedThreadStandsWhereTheWholeOneDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := asked(rapid.SampledFrom([]string{"{intent: Shut it}", "{intent: Shut it, approvals: 3}"}).Draw(t, "request"))
		whole = grow(t, grow(t, whole))
		entries, recent := rapid.IntRange(1, 3).Draw(t, "entries"), rapid.IntRange(1, 3).Draw(t, "recent")
		standing := func(t Thread) []any {
			question, _ := t.Question()
			outcome, _ := t.Outcome()
			answers := t.Answers()
			return []any{t.Envelope, t.Request(), question, outcome, t.Tally(), answers[max(0, len(answers)-entries):], t.Messages[max(0, len(t.Messages)-recent):]}
		}
		short := whole.Abridged(entries, recent)
		same(t, standing(short), standing(whole))
		if most := entries + recent + 2; whole.Request().Approvals == 0 && len(short.Messages) > most {
			t.Errorf("%d messages are left, and %d would do", len(short.Messages), most)
		}
	})
}
