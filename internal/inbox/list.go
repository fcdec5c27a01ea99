package inbox

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/prompts"
	"messrelay/relay/requests"
)

const pageSize = 50

// inboxPage is the list and, if one is chosen, a request. A phone shows one of the two.
type inboxPage struct {
	// Who is a name, and Person the ID under which the script keeps their drafts.
	Who, Person string
	Token       string
	// Admin is set if the console is open to them.
	Admin bool
	// Prompts says whether the user is away, and AwayURL changes that.
	Prompts prompts.Status
	AwayURL string
	List    list
	Request *request
}

type list struct {
	place
	Tabs, Filters []link
	Rows          []row
	Problems      []string
	// Here is this page's address. First and More are empty where there is no such page.
	Here, First, More string
}

type link struct {
	Label, URL string
	Current    bool
}

type row struct {
	Ref, URL, Title, From string
	// Heading starts a part of the list.
	Heading           string
	Tone              channels.Tone
	Status            string
	Priority          mess.Priority
	At, Due           moment
	Withheld, Trouble bool
	New, Chosen       bool
}

func (v Visit) showList() error {
	page, err := v.inboxPage("")
	if mess.CodeOf(err) == mess.Forbidden && v.Pass.Admin {
		// The tenant is suspended. The console says why, and can still export or delete it.
		http.Redirect(v.W, v.Request, "/console", http.StatusSeeOther)
		return nil
	}
	if err != nil {
		return err
	}
	v.Render(http.StatusOK, pages, "inbox", page)
	return nil
}

func (v Visit) inboxPage(chosen mess.Ref) (inboxPage, error) {
	here := v.place()
	found, err := ops.Inbox.Call(v.Context(), v.exchange, requests.InboxQuery{
		Finished: here.Finished, Only: here.Only, Text: here.Search, Cursor: here.Cursor, Limit: pageSize,
	})
	if err != nil {
		return inboxPage{}, err
	}
	l := list{place: here, Tabs: here.tabs(), Filters: here.filters(), Problems: found.Problems, Here: here.at("/")}
	other := here
	if other.Cursor = ""; here.Cursor != "" {
		l.First = other.at("/")
	}
	if other.Cursor = found.Next; found.Next != "" {
		l.More = other.at("/")
	}
	for i, item := range found.Items {
		r, err := v.row(item)
		if err != nil {
			return inboxPage{}, err
		}
		if !here.Finished && here.Search == "" && !item.NeedsMe && (i == 0 || found.Items[i-1].NeedsMe) {
			r.Heading = "Not waiting for you"
		}
		r.Chosen = item.Thread.Ref == chosen
		l.Rows = append(l.Rows, r)
	}
	page := inboxPage{Who: v.Pass.Actor.String(), Person: v.person(), Token: v.FormToken, Admin: v.Pass.Admin, AwayURL: here.at("/away"), List: l}
	page.Prompts, err = ops.PromptStatus.Call(v.Context(), v.exchange, struct{}{})
	return page, err
}

func (p place) tabs() []link {
	tab := func(label string, finished bool) link {
		return link{label, place{Tenant: p.Tenant, Finished: finished}.at("/"), p.Search == "" && p.Finished == finished}
	}
	return []link{tab("Open", false), tab("Finished", true)}
}

func (p place) filters() []link {
	filter := func(label string, only requests.Filter) link {
		return link{label, place{p.Tenant, p.Finished, only, p.Search, ""}.at("/"), p.Only == only}
	}
	all := []link{filter("All", ""), filter("Yours", requests.OnlyMine), filter("Notes", requests.OnlyNotes)}
	if !p.Finished && p.Search == "" {
		all = append(all, filter("Urgent", requests.OnlyUrgent))
	}
	return all
}

func (v Visit) row(item requests.InboxItem) (row, error) {
	shown, err := v.exchange.Present(item.View)
	t := item.Thread
	r := row{
		Ref: string(t.Ref), URL: v.place().at(requestPath(string(t.Ref))), Title: cmp.Or(shown.Card.Title, t.Intent), From: t.Requestor,
		Tone: shown.Card.Tone, Status: v.status(t), At: v.moment(t.Updated),
		Withheld: item.Withheld != "", Trouble: len(item.Problems) > 0, New: item.New,
	}
	switch {
	case item.New && t.AwaitsReply():
		r.Status, r.Tone = "New message", channels.ToneOpen
	case item.New:
		r.Status, r.Tone = "New note", channels.ToneOpen
	case t.Status == mess.Pending && v.place().Search == "" && t.Request().Approvals == 0:
		r.Status = ""
	}
	if !t.Status.Final() {
		r.Priority, r.At, r.Due = t.Priority, v.moment(t.Created), v.moment(t.Request().Deadline)
	}
	return r, err
}

var statusWords = map[mess.Status]string{
	mess.Pending: "Open", mess.InProgress: "In progress", mess.OnHold: "On hold", mess.NeedsInput: "Asked back",
	mess.NeedsConfirmation: "Awaiting go-ahead", mess.Completed: "Done", mess.Partial: "Partly done",
	mess.Superseded: "Replaced", mess.Delegated: "Handed on", "unanswered": "Note",
}

// status is a thread's state in a word or two, with who holds it.
func (v Visit) status(t mess.Thread) string {
	words := cmp.Or(statusWords[t.Standing()], capitalized(string(t.Standing())))
	switch tally := t.Tally(); {
	case tally.Needed > 0 && t.Status == mess.Pending:
		return fmt.Sprintf("%d of %d approved", len(tally.Counted), tally.Needed)
	case tally.Reached():
		return "Approved"
	case t.Executor.ID == "" || t.Status.Final():
		return words
	case t.Executor.ID != v.Pass.Actor.ID:
		return words + " · " + t.Executor.String()
	case t.Status == mess.Claimed:
		return "Yours"
	}
	return words + " · you"
}

func (v Visit) moment(t time.Time) moment {
	return moment{t.In(v.exchange.Zone())}
}
