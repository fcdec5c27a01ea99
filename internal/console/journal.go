package console

import (
	"net/http"

	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/ops"
)

type journalPage struct {
	Filters form
	Entries []relay.JournalEntry
	// Older is the address of the next page, if there is one.
	Older string
}

func (v visit) showJournal() error {
	q := relay.JournalQuery{Actor: v.typed("actor"), Target: v.typed("target"), Refused: v.typed("refused") != "", Cursor: v.typed("cursor")}
	if within := v.typed("within"); within != "" {
		age, err := mess.ParseDuration(within)
		if err != nil {
			return mess.Refuse(mess.Invalid, "That is no period. Go back, and choose one from the list.")
		}
		q.Since = v.opts.Clock.Now().Add(-age)
	}
	found, err := ops.Journal.Call(v.Context(), v.relay, q)
	if err != nil {
		return err
	}
	query := v.URL.Query()
	page := journalPage{Entries: found.Entries, Filters: formOf(
		field{Key: "actor", Label: "Who", Empty: "Anyone", Half: true},
		field{Key: "target", Label: "About", Empty: "A ref or token ID", Half: true},
		field{Key: "within", Label: "When", Kind: oneOf, Options: []option{{"", "Any time"}, {"1h", "The last hour"}, {"1d", "The last day"}, {"7d", "The last week"}}},
		field{Key: "refused", Label: "Only refusals", Kind: toggle},
	).filled(query)}
	if query.Set("cursor", found.Next); found.Next != "" {
		page.Older = "?" + query.Encode()
	}
	return v.render(http.StatusOK, "journal", page)
}
