package mess

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Request is what a thread's first message asks for.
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

// Request reads the thread's request. What it cannot make sense of in one that
// another tool wrote, it leaves zero.
func (t Thread) Request() Request {
	i := slices.IndexFunc(t.Messages, func(m Message) bool { return m.Has(RequestKind) })
	if i < 0 {
		return Request{Intent: t.Intent, Priority: t.Priority}
	}
	first := t.Messages[i]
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

	r.Custom = customFields(first, body)
	return r
}

// CustomNames names the fields that are only shown.
func (r Request) CustomNames() (names []string) {
	for _, f := range r.Custom {
		names = append(names, f.Key)
	}
	return names
}

// customFields are the parts of a request that mean nothing to us, and say something.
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
