package inbox

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay"
)

// request is a thread, ready for its page.
type request struct {
	Ref, Status string
	Card        channels.Card
	// Byline is the first paragraph of the card's body, and Body the rest.
	Byline, Body string
	Fields       []field
	Created      moment
	Files        []file
	// Withheld is a sentence that Until completes, if that is set.
	Withheld   string
	Until      moment
	Problems   []string
	Deliveries []relay.Delivery
	Messages   []message
	controls
}

type field struct {
	Name, Value string
	Time        moment
}

type message struct {
	Number   int
	Headline string
	At       moment
	// Mine is set on what the reader wrote.
	Mine  bool
	Words string
	// Maps holds an address for each location in Words.
	Maps  []string
	Files []file
}

// Brief reports whether the headline is all that there is.
func (m message) Brief() bool { return m.Words == "" && len(m.Files) == 0 }

func (v visit) showRequest() error {
	page, err := v.requestPage(draft{Form: v.URL.Query().Get("form")})
	if err != nil {
		return err
	}
	page.Notice = v.takeNotice()
	v.door.render(v.w, http.StatusOK, "inbox", page)
	return nil
}

func (v visit) requestPage(d draft) (inboxPage, error) {
	view, err := v.exchange.Get(v.Context(), relay.Lookup{Ref: v.PathValue("ref")})
	if err != nil {
		return inboxPage{}, err
	}
	shown, err := v.exchange.Present(view)
	if err != nil {
		return inboxPage{}, err
	}
	t := view.WithWaiting()
	page, err := v.inboxPage(t.Ref)
	if err != nil {
		return inboxPage{}, err
	}
	r := request{
		Ref: string(t.Ref), Status: v.status(t), Card: shown.Card, Created: v.moment(t.Created), Files: files(t, t.Request().Context),
		Withheld: view.Withheld, Deliveries: view.Deliveries, controls: v.controls(view, shown, d),
		Problems: view.Problems,
	}
	r.Byline, r.Body, _ = strings.Cut(shown.Card.Body, "\n\n")
	if t.IsNote() {
		r.Card.Title, r.Byline, r.Body, r.Status = shown.Headlines[0], "", shown.Card.Body, string(t.Standing())
	}
	start := t.Request().NotBefore
	if words, timed := strings.CutSuffix(view.Withheld, start.Format(time.RFC3339)); timed {
		r.Withheld, r.Until = words, v.moment(start)
	}
	for _, f := range shown.Card.Fields {
		r.Fields = append(r.Fields, field{f.Name, f.Value, v.moment(f.Time)})
	}
	for i, m := range t.Messages {
		if isSaid(m) && (i > 0 || !t.IsNote()) {
			r.Messages = append(r.Messages, v.message(t, i, shown))
		}
	}
	page.Request = &r
	return page, nil
}

// isSaid leaves out the request, which is the card, and bookkeeping.
func isSaid(m mess.Message) bool {
	return !m.Has(mess.RequestKind) &&
		slices.ContainsFunc(m.Items, func(i mess.Item) bool { return i.Kind != mess.AckKind && i.Kind != mess.VersionKind })
}

func (v visit) message(t mess.Thread, i int, words relay.Presentation) message {
	m := t.Messages[i]
	content := slices.DeleteFunc(m.ContentForPeople(), func(e mess.Entry) bool { return inHeadline(m, e) })
	shown := message{
		Number: i, Headline: words.Headlines[i], At: v.moment(m.Received), Mine: m.From.ID == v.session.Actor.ID,
		Words: mess.Words(mess.Readable(content)), Files: files(t, content),
	}
	if m.Erased() {
		shown.Words = words.Erased
	}
	for _, e := range content {
		lat, latErr := strconv.ParseFloat(e.Value.Get("lat").Scalar(), 64)
		lng, lngErr := strconv.ParseFloat(e.Value.Get("lng").Scalar(), 64)
		if e.Kind == "location" && latErr == nil && lngErr == nil {
			shown.Maps = append(shown.Maps, fmt.Sprintf("https://www.openstreetmap.org/?mlat=%f&mlon=%f&zoom=17", lat, lng))
		}
	}
	return shown
}

// inHeadline reports whether e is the estimate that the headline of m gives in words.
func inHeadline(m mess.Message, e mess.Entry) bool {
	_, estimate := m.Estimate(mess.Field{Key: e.Kind, Value: e.Value}, time.UTC)
	return estimate && (m.Status() == mess.Claimed || m.Status() == mess.InProgress)
}
