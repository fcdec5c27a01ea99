package templates

import (
	"strings"
	"testing"

	"messrelay/mess"
)

func TestTheErasedMarkerIsTranslated(t *testing.T) {
	set, before := load(t, example("pt")), sample(t, "yes")
	thread := mess.EraseThread(before, mess.Actor{ID: "admin"}, before.Updated)
	card := set.Card(thread, CardOptions{})
	for _, shown := range []string{card.Title, fields(card), set.Update(thread, last(thread))} {
		if !strings.Contains(shown, "[apagado]") || strings.Contains(shown, mess.ErasedMarker) {
			t.Errorf("got %q", shown)
		}
	}
}
