package inbox

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"messrelay/channels"
	"messrelay/internal/markdown"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// request is a thread, ready for its page.
type request struct {
	Ref, Status string
	IsPrompt    bool
	Card        channels.Card
	// Byline is the first paragraph of the card's body, and Body the rest with the details.
	Byline     string
	Body       []markdown.Block
	Fields     []field
	Created    moment
	Files      []file
	Withheld   timed
	Problems   []string
	Deliveries []requests.Delivery
	Messages   []message
	// Notice says what an action did.
	Notice string
	controls
}

type field struct {
	Name, Value string
	Time        moment
}

type message struct {
	Number   int
	Headline timed
	// News is what a screen reader says when it arrives.
	News string
	At   moment
	// Mine is set on what the reader wrote.
	Mine  bool
	Words []markdown.Block
	// Maps holds an address for each location in Words.
	Maps  []string
	Files []file
}

// Brief reports whether the headline is all that there is.
func (m message) Brief() bool { return len(m.Words) == 0 && len(m.Files) == 0 }

func (v Visit) showRequest() error {
	page, err := v.requestPage(draft{Form: v.URL.Query().Get("form")})
	if err != nil {
		return err
	}
	page.Request.Notice = v.Notice()
	v.Render(http.StatusOK, pages, "inbox", page)
	return nil
}

func (v Visit) requestPage(d draft) (inboxPage, error) {
	view, err := ops.Get.Call(v.Context(), v.exchange, requests.Lookup{Ref: v.PathValue("ref")})
	if err != nil {
		return inboxPage{}, err
	}
	shown, err := v.exchange.Present(view)
	if err != nil {
		return inboxPage{}, err
	}
	t := view.WithWaiting()
	// A tab in the background keeps itself up to date, but nobody has read it.
	if t.Status.Final() && !v.URL.Query().Has("hidden") {
		if _, err := ops.See.Call(v.Context(), v.exchange, requests.Sighting{Ref: t.Ref, Updated: t.Updated}); err != nil {
			v.site.opts.Log.Warn("could not mark a thread as seen", "error", err)
		}
	}
	page, err := v.inboxPage(t.Ref)
	if err != nil {
		return inboxPage{}, err
	}
	r := request{
		Ref: string(t.Ref), Status: v.status(t), IsPrompt: t.IsPrompt(), Card: shown.Card, Created: v.moment(t.Created), Files: v.files(t, t.Request().Context),
		Withheld: v.timed(view.Withheld), Deliveries: view.Deliveries, controls: v.controls(view, shown, d),
		Problems: view.Problems,
	}
	byline, body, _ := strings.Cut(shown.Card.Body, "\n\n")
	if t.IsNote() {
		r.Card.Title, byline, body = shown.Headlines[0], "", shown.Card.Body
	}
	r.Byline, r.Body = byline, append(markdown.ParseFences(body), shown.Card.Details...)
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

// isSaid leaves out the request, which is the card, bookkeeping, and what a file claimed against the terms.
func isSaid(m mess.Message) bool {
	return !m.Has(mess.RequestKind) && !m.Ignored &&
		slices.ContainsFunc(m.Items, func(i mess.Item) bool { return i.Kind != mess.AckKind && i.Kind != mess.VersionKind })
}

func (v Visit) message(t mess.Thread, i int, words requests.Presentation) message {
	m, headline := t.Messages[i], words.Headlines[i]
	shown := message{Number: i, Headline: timed{Before: headline}, At: v.moment(m.Received), Mine: m.From.ID == v.Pass.Actor.ID}
	content := slices.DeleteFunc(m.ContentForPeople(), func(e mess.Entry) bool {
		at, estimate := m.Estimate(mess.Field{Key: e.Kind, Value: e.Value}, v.exchange.Zone())
		inHeadline := estimate && (m.Status() == mess.Claimed || m.Status() == mess.InProgress)
		if inHeadline {
			shown.Headline = timeIn(headline, v.moment(at).Format("Mon 15:04 MST"), v.moment(at))
		}
		return inHeadline
	})
	text := mess.Words(mess.Readable(content))
	if m.Erased() {
		text = words.Erased
	}
	shown.Words, shown.Files, shown.News = markdown.ParseFences(text), v.files(t, content), fmt.Sprintf("%s. %.200s", headline, text)
	for _, e := range content {
		lat, latErr := strconv.ParseFloat(e.Value.Get("lat").Scalar(), 64)
		lng, lngErr := strconv.ParseFloat(e.Value.Get("lng").Scalar(), 64)
		if e.Kind == "location" && latErr == nil && lngErr == nil {
			shown.Maps = append(shown.Maps, fmt.Sprintf("https://www.openstreetmap.org/?mlat=%f&mlon=%f&zoom=17", lat, lng))
		}
	}
	return shown
}
