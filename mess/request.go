package mess

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Request is what a thread's first message asks for. It is parsed once and then
// shared by every copy of the thread, so its slices must not be changed.
type Request struct {
	Intent   string
	ID       string
	Priority Priority
	Context  []Entry
	Hints    []Need
	Requires []Need
	Options  []string
	// Deadline is needed_by, or else constraints.timing.expires.
	Deadline      time.Time
	NotBefore     time.Time
	DependsOn     []string
	ConfirmBefore bool
	// Details is Markdown.
	Details string
	Form    Form
	Terms
	// Custom holds the other fields, constraints and items, for people to read.
	Custom []Field
}

// Need is a kind of response that is wanted, or a capability that is required.
type Need struct{ Name, Detail string }

// Wants reports whether one of these kinds of response was asked for.
func (r Request) Wants(hints ...string) bool {
	return slices.ContainsFunc(r.Hints, func(n Need) bool { return slices.Contains(hints, n.Name) })
}

var requestFields = []string{
	"intent", "id", "priority", "context", "response_hint", "requires", "required_capabilities",
	"options", "needed_by", "confirm_before", "constraints",
}

// Request returns the thread's request.
func (t Thread) Request() Request {
	for _, m := range t.Messages {
		if m.Has(RequestKind) {
			return m.Request()
		}
	}
	return Request{Intent: t.Intent, Priority: t.Priority}
}

// Request returns what m asks for. Only a message that is in no thread yet has to be parsed.
func (m Message) Request() Request {
	if m.request != nil {
		return *m.request
	}
	return parseRequest(m)
}

// parsed returns m with its request parsed, if it has one. Whatever puts a message in
// a thread, or changes the items or the time of one that is there, must call it.
func (m Message) parsed() Message {
	if m.request = nil; m.Has(RequestKind) {
		m.request = new(parseRequest(m))
	}
	return m
}

// parseRequest leaves zero what it cannot understand, since other tools write requests too.
func parseRequest(first Message) Request {
	body, _ := first.Find(RequestKind)
	constraints := body.Get("constraints")
	timing := constraints.Get("timing")
	r := Request{
		Intent:    body.Get("intent").Scalar(),
		ID:        body.Get("id").Scalar(),
		Context:   entries(body.Get("context")),
		Hints:     needs(body.Get("response_hint"), hintName),
		Requires:  needs(body.Get("requires"), strings.TrimSpace),
		Options:   body.Get("options").Strings(),
		DependsOn: constraints.Get("depends_on").Strings(),
	}
	if r.Requires == nil {
		r.Requires = needs(body.Get("required_capabilities"), strings.TrimSpace)
	}
	r.Priority, _ = ParsePriority(body.Get("priority").Scalar())
	r.ConfirmBefore, _ = body.Get("confirm_before").Truth()
	if deadline := cmp.Or(body.Get("needed_by").Scalar(), timing.Get("expires").Scalar()); deadline != "" {
		r.Deadline, _ = parseMoment(deadline, first.Received, time.UTC, true)
	}
	if start := timing.Get("not_before").Scalar(); start != "" {
		r.NotBefore, _ = parseMoment(start, first.Received, time.UTC, false)
	}

	if first.Terms != nil {
		r.Terms, r.Details = *first.Terms, body.Get("details").Prose("details")
		r.Form, _ = parseForm(body.Get("fields"), first.Received)
		body = body.Without(termFields...)
	}
	r.Custom = customFields(first, body)
	// Without spare capacity, callers that append cannot overwrite each other's entries.
	r.Context, r.Hints, r.Requires = slices.Clip(r.Context), slices.Clip(r.Hints), slices.Clip(r.Requires)
	r.Options, r.DependsOn, r.Custom = slices.Clip(r.Options), slices.Clip(r.DependsOn), slices.Clip(r.Custom)
	return r
}

// CustomNames names the fields that are only shown.
func (r Request) CustomNames() (names []string) {
	for _, f := range r.Custom {
		names = append(names, f.Key)
	}
	return names
}

// customFields returns the fields and items that we do not know, except empty ones.
func customFields(first Message, body Value) (custom []Field) {
	add := func(key string, v Value) {
		if v.String() != "" {
			custom = append(custom, Field{key, v})
		}
	}
	addOthers := func(v Value, known ...string) {
		for _, f := range v.fields {
			if !slices.Contains(known, f.Key) {
				add(f.Key, f.Value)
			}
		}
	}
	constraints := body.Get("constraints")
	timing := constraints.Get("timing")
	addOthers(body, requestFields...)
	addOthers(constraints, "timing", "depends_on")
	addOthers(timing, "expires", "not_before")
	if constraints.Shape() != MapShape {
		add("constraints", constraints)
	}
	if timing.Shape() != MapShape {
		add("timing", timing)
	}
	for _, item := range first.Items {
		if !slices.Contains(kinds, item.Kind) {
			add(string(item.Kind), item.Body)
		}
	}
	return custom
}

func needs(list Value, name func(string) string) []Need {
	var all []Need
	for _, item := range list.Items() {
		if item.Scalar() != "" {
			kind, detail, _ := strings.Cut(item.Scalar(), ": ")
			all = append(all, Need{name(kind), detail})
		}
		for _, f := range item.Fields() {
			all = append(all, Need{name(f.Key), f.Value.String()})
		}
	}
	return all
}

func hintName(s string) string {
	if name := strings.ToLower(strings.TrimSpace(s)); name != "photo" && name != "picture" {
		return name
	}
	return "image"
}
