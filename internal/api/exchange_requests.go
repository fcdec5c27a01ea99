package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// This file has the routes for requests in the shapes of the MESS exchange server.

type summary struct {
	Ref       mess.Ref      `json:"ref"`
	Status    mess.Status   `json:"status"`
	Intent    string        `json:"intent"`
	Requestor string        `json:"requestor_id"`
	Executor  *string       `json:"executor_id"`
	Priority  mess.Priority `json:"priority"`
	Created   time.Time     `json:"created_at"`
	Updated   time.Time     `json:"updated_at"`
	Revision  int           `json:"revision"`
}

func summarize(v requests.View) summary {
	t := v.Thread
	s := summary{t.Ref, t.Status, t.Intent, t.Requestor, nil, t.Priority, t.Created, t.Updated, v.Revision}
	if t.Executor.ID != "" {
		s.Executor = &t.Executor.ID
	}
	return s
}

type summaries struct {
	Threads []summary `json:"threads"`
	Next    string    `json:"next,omitempty"`
}

// requestsPage is large, for clients that know no paging.
const requestsPage = 200

func listRequests(c call) error {
	var q requests.Query
	if err := readQuery(c.URL.Query(), &q, true); err != nil {
		return err
	}
	q.Limit, q.ByChange = cmp.Or(q.Limit, requestsPage), true
	page, err := ops.List.Call(c.Context(), c.exchange, q)
	list := summaries{Threads: []summary{}, Next: page.Next}
	for _, v := range page.Threads {
		list.Threads = append(list.Threads, summarize(v))
	}
	return c.answer(list, err)
}

type conversation struct {
	summary
	mess.Result
	Messages []turn `json:"messages"`
}

type turn struct {
	From  string          `json:"from"`
	At    time.Time       `json:"ts"`
	Items json.RawMessage `json:"mess"`
}

func getRequest(c call) error {
	var q struct {
		Wait time.Duration `query:"wait"`
		Seen int           `query:"seen"`
	}
	if err := readQuery(c.URL.Query(), &q, true); err != nil {
		return err
	}
	view, err := ops.Get.Call(c.Context(), c.exchange, requests.Lookup{Ref: c.PathValue("ref")})
	if ref := view.Thread.Ref; err == nil && q.Wait > 0 {
		waited, err := ops.Wait.Call(c.Context(), c.exchange, requests.Wait{Ref: string(ref), Seen: map[mess.Ref]int{ref: cmp.Or(q.Seen, view.Revision)}, Timeout: q.Wait})
		if err != nil {
			return err
		}
		view = waited.Threads[0]
	}
	thread := conversation{summary: summarize(view), Result: view.Result}
	for _, m := range view.Thread.Messages {
		if !m.Ignored {
			thread.Messages = append(thread.Messages, turn{m.From.ID, m.Received, mess.ItemList(m.Items).PlainJSON()})
		}
	}
	return c.answer(map[string]conversation{"thread": thread}, err)
}

type acknowledgement struct {
	Ref    mess.Ref    `json:"ref"`
	Status mess.Status `json:"status"`
	Code   string      `json:"code,omitempty"`
	// OnlyShown names a new request's fields that mean nothing to the relay.
	OnlyShown []string `json:"only_shown,omitempty"`
}

func createRequest(c call) error {
	body, err := c.object()
	if err != nil {
		return err
	}
	return c.acknowledge(http.StatusCreated, mess.ItemList(mess.RequestItems(body)))
}

func updateRequest(c call) error {
	body, err := c.object()
	if err != nil {
		return err
	}
	if body, err = (mess.Keys{Known: []string{"status", "message", "mess"}}).Correct(body); err != nil {
		return err
	}
	items, status, words := body.Get("mess").Decoded().Items(), body.Get("status").Prose("code"), body.Get("message").Prose("message")
	if slices.ContainsFunc(items, func(item mess.Value) bool { return !item.Get(string(mess.RequestKind)).IsZero() }) {
		return mess.Refuse(mess.Invalid, "a request starts a thread of its own: send it with POST /requests")
	}
	// Clients often give the status twice, and a final one can be given only once.
	repeated := slices.ContainsFunc(items, func(item mess.Value) bool {
		return item.Get("status").Get("code").Scalar() == status || status == string(mess.Cancelled) && !item.Get("cancel").IsZero()
	})
	var added []mess.Item
	switch {
	case status != "" && !repeated:
		added = []mess.Item{mess.StatusItem(mess.Status(status), words)}
	case words != "":
		added = []mess.Item{mess.ResponseItem(mess.Text(words))}
	case len(items) == 0:
		return mess.Refuse(mess.Invalid, "there is nothing to change: give a status, a message or mess")
	}
	items = slices.Concat(items, mess.ItemList(added).Items())
	return c.acknowledge(http.StatusOK, mess.Map().WithText("re", c.PathValue("ref")).With("MESS", mess.List(items...)))
}

// acknowledge sends a message about one thread.
func (c call) acknowledge(status int, message mess.Value) error {
	receipt, err := ops.Send.Call(c.Context(), c.exchange, requests.Sending{Text: string(message.PlainJSON()), Key: c.key})
	if err != nil {
		return err
	}
	if len(receipt.Threads) == 0 {
		return mess.Refuse(mess.Invalid, "mess has no item for this request: send queries and config with POST /messages")
	}
	sent := receipt.Threads[0]
	ack := acknowledgement{Ref: sent.Thread.Ref, Status: sent.Thread.Status}
	if sent.Effect != requests.Updated {
		ack.OnlyShown = sent.Thread.Request().CustomNames()
	}
	if sent.ApprovalRequired {
		ack.Code = "approval_required"
	}
	return writeJSON(c.w, status, ack)
}
