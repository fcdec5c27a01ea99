package templates

import (
	"testing"
	"time"
)

func TestAnEstimateIsFoundInAnyWording(t *testing.T) {
	thread := sample(t, "in_progress")
	at := thread.ETA(time.UTC)
	for piece, want := range map[string]Estimate{
		`{{.Message.From}} by {{.Message.ETA.Format "Mon 15:04 MST"}}`:       {"Ana by ", "", at},
		`By {{.Message.ETA.Format "02/01/2006, 3:04 PM"}}, says {{.Holder}}`: {"By ", ", says Ana", at},
		`{{.Message.From}}は{{.Message.ETA.Format "15:04"}}までに`:               {"Anaは", "までに", at},
		`{{.Message.From}} gave an estimate`:                                 {},
	} {
		got := load(t, folder(t, files{"headline.eta.tmpl": piece})).Estimate(thread, last(thread))
		if got.Before != want.Before || got.After != want.After || !got.At.Equal(want.At) {
			t.Errorf("%s: got %+v, want %+v", piece, got, want)
		}
	}
	claimed := sample(t, "claimed")
	equal(t, load(t).Estimate(claimed, last(claimed)), Estimate{})
}
