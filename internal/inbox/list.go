package inbox

import (
	"cmp"
	"net/http"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/store"
)

const pageSize = 25

// inboxPage is the list and, if one is chosen, a request. A phone shows one of the two.
type inboxPage struct {
	Who, Tenant string
	Token       string
	List        list
	Request     *request
	// Notice says what an action did.
	Notice string
}

type list struct {
	place
	Rows     []row
	Problems []string
	// Here is this page's address. Newest and Older are empty where there is no such page.
	Here, Newest, Older string
}

type row struct {
	Ref, URL, Title, From string
	Tone                  channels.Tone
	Status                string
	Priority              mess.Priority
	Created, Due          moment
	Withheld, Trouble     bool
	Pending, Chosen       bool
}

func (v visit) showList() error {
	page, err := v.inboxPage("")
	if err != nil {
		return err
	}
	v.door.render(v.w, http.StatusOK, "inbox", page)
	return nil
}

func (v visit) inboxPage(chosen mess.Ref) (inboxPage, error) {
	here := v.place()
	query := relay.Query{Text: here.Search, Cursor: here.Cursor, Limit: pageSize}
	switch {
	case here.Search != "":
	case here.Finished:
		query.Set = store.Finished
	default:
		query.Set = store.Open
	}
	found, err := v.exchange.List(v.Context(), query)
	if err != nil {
		return inboxPage{}, err
	}

	l := list{place: here, Problems: found.Problems, Here: here.at("/")}
	if here.Cursor != "" {
		l.Newest = place{Finished: here.Finished, Search: here.Search}.at("/")
	}
	if found.Next != "" {
		l.Older = place{here.Finished, here.Search, found.Next}.at("/")
	}
	for _, view := range found.Threads {
		r, err := v.row(view)
		if err != nil {
			return inboxPage{}, err
		}
		r.Chosen = view.Thread.Ref == chosen
		l.Rows = append(l.Rows, r)
	}
	page := inboxPage{Who: v.session.Actor.String(), Token: v.session.formToken(), List: l}
	if len(v.door.opts.Auth.Tenants()) > 1 {
		page.Tenant = string(v.session.Tenant)
	}
	return page, nil
}

func (v visit) row(view relay.View) (row, error) {
	shown, err := v.exchange.Present(view)
	t := view.Thread
	r := row{
		Ref: string(t.Ref), URL: v.place().at(requestPath(string(t.Ref))), Title: shown.Card.Title, From: t.Requestor,
		Tone: shown.Card.Tone, Status: v.status(t), Created: v.moment(t.Created),
		Pending: t.Status == mess.Pending, Withheld: view.Withheld != "", Trouble: len(view.Problems) > 0,
	}
	if !t.Status.Final() {
		r.Priority, r.Due = t.Priority, v.moment(t.Request().Deadline)
	}
	return r, err
}

var statusWords = map[mess.Status]string{
	mess.Pending: "Open", mess.InProgress: "In progress", mess.Held: "On hold", mess.NeedsInput: "Asked back",
	mess.NeedsConfirmation: "Awaiting go-ahead", mess.Completed: "Done", mess.Partial: "Partly done",
	mess.Superseded: "Replaced", mess.Delegated: "Handed on",
}

// status is a thread's state in a word or two, with who holds it.
func (v visit) status(t mess.Thread) string {
	words := cmp.Or(statusWords[t.Status], capitalized(string(t.Status)))
	switch {
	case t.Executor.ID == "" || t.Status.Final():
		return words
	case t.Executor.ID != v.session.Actor.ID:
		return words + " · " + t.Executor.String()
	case t.Status == mess.Claimed:
		return "Yours"
	}
	return words + " · you"
}

func (v visit) moment(t time.Time) moment {
	return moment{t.In(v.exchange.Zone())}
}
