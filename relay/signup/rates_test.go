package signup

import (
	"errors"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/relay/directory"
	"messrelay/store/bolt"
	"messrelay/templates"
)

func TestRatesOutlastTheServiceThatCountedThem(t *testing.T) {
	db, err := bolt.Open(bolt.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	clock := clockwork.NewFakeClock()
	for i, step := range []struct {
		after           time.Duration
		connection, who string
		want            bool
	}{
		{0, "bot", "ana", true}, {0, "bot", "ana", true}, {0, "bot", "ana", false},
		{0, "bot", "ben", true}, {0, "bot", "cy", false}, {0, "other", "ana", true},
		// Cy was refused for the connection's rate, which cost nothing of their own.
		{time.Hour, "bot", "cy", true}, {0, "bot", "cy", true}, {0, "bot", "ana", false},
		{11 * time.Hour, "bot", "ana", true}, {0, "bot", "ana", false},
	} {
		clock.Advance(step.after)
		restarted := &Service{Directory: directory.New(directory.Options{Store: db}), Clock: clock}
		err := restarted.count(t.Context(), step.connection, rate{step.who, 2, 24 * time.Hour}, rate{"all", 3, time.Hour})
		if step.want && err != nil || !step.want && !errors.Is(err, refusal{notice: templates.SetupTooFast}) {
			t.Errorf("step %d, %+v: got %v", i, step, err)
		}
	}
}
