package mess

import (
	"cmp"
	"fmt"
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

var (
	requestFields = []string{
		"intent", "id", "priority", "context", "response_hint", "requires", "required_capabilities",
		"options", "needed_by", "confirm_before", "constraints",
	}
	listFields = []string{"context", "response_hint", "requires", "options"}
)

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

// tidyRequest checks a request as a model wrote it, and puts the fields that
// we know in the form that other tools need. Times without a zone are in zone.
func tidyRequest(body Value, now time.Time, zone *time.Location) (Value, error) {
	if body.Shape() == TextShape {
		body = Map(Field{"intent", body})
	}
	body = respell(body, append(slices.Clip(requestFields), "response_hints")...)
	body = rename(body, "response_hints", "response_hint")
	if strings.TrimSpace(body.Get("intent").Scalar()) == "" {
		return body, refuse(Invalid, `a request needs an intent: say in words what should be done, as in intent: "Is the garage door closed?"`)
	}
	body = body.With("intent", Text(body.Get("intent").Scalar()))
	if given := body.Get("priority"); !given.IsZero() {
		priority, err := ParsePriority(given.String())
		if err != nil {
			return body, err
		}
		body = body.With("priority", Text(string(priority)))
	}
	for _, key := range listFields {
		body = listify(body, key)
	}
	body, err := tidyTruth(body, "confirm_before")
	if err != nil {
		return body, err
	}
	if err := checkOptions(body.Get("options").Strings()); err != nil {
		return body, err
	}
	return tidyTimes(withConstraints(body), now, zone)
}

// withConstraints moves depends_on and not_before to their places, if they stand
// higher. As custom fields they would hold nothing back.
func withConstraints(body Value) Value {
	body = respell(body, "depends_on", "not_before")
	body = lower(lower(body, "depends_on", "constraints"), "not_before", "constraints")
	if !body.Get("timing").Get("not_before").IsZero() {
		body = lower(body, "timing", "constraints")
	}
	if constraints := respell(body.Get("constraints"), "timing", "not_before"); constraints.Shape() == MapShape {
		body = body.With("constraints", lower(constraints, "not_before", "timing"))
	}
	return body
}

// lower moves a field into the map at another key, if there is room for it.
func lower(v Value, key, into string) Value {
	below := v.Get(into)
	if below.IsZero() {
		below = Map()
	}
	if v.Get(key).IsZero() || below.Shape() != MapShape || !below.Get(key).IsZero() {
		return v
	}
	return v.Without(key).With(into, below.With(key, v.Get(key)))
}

func checkOptions(options []string) error {
	if len(options) > maxOptions {
		return refuse(OverLimit, "a request can offer at most %d options, and this has %d; offer fewer, or ask for text", maxOptions, len(options))
	}
	for i, option := range options {
		if strings.TrimSpace(option) == "" || slices.Index(options, option) < i {
			return refuse(Invalid, "option %d is empty or repeats another; give each its own words", i+1)
		}
	}
	return nil
}

func tidyTimes(body Value, now time.Time, zone *time.Location) (Value, error) {
	constraints := listify(respell(body.Get("constraints"), "timing", "depends_on"), "depends_on")
	timing := respell(constraints.Get("timing"), "not_before", "expires")
	var deadline, start time.Time
	for _, moment := range []struct {
		in   *Value
		key  string
		read *time.Time
	}{{&timing, "not_before", &start}, {&timing, "expires", &deadline}, {&body, "needed_by", &deadline}} {
		given := moment.in.Get(moment.key).String()
		if given == "" {
			continue
		}
		t, err := parseMoment(given, now, zone, moment.read == &deadline)
		if err != nil {
			return body, fmt.Errorf("%s: %w", moment.key, err)
		}
		*moment.read = t
		// A duration stays, so that a repeated request is the same. A time is
		// spelled so that every reader agrees on it.
		if _, err := ParseDuration(given); err != nil {
			*moment.in = moment.in.With(moment.key, Time(t))
		}
	}
	switch {
	case deadline.IsZero():
	case !deadline.After(now):
		return body, refuse(Invalid, "the deadline %s has passed, as it is now %s; give a later time, or a duration such as 2h",
			deadline.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	case !deadline.After(start):
		return body, refuse(Invalid, "the deadline comes before not_before, so nobody would see the request; move one of them")
	}
	if timing.Shape() == MapShape {
		constraints = constraints.With("timing", timing)
	}
	if constraints.Shape() == MapShape {
		body = body.With("constraints", constraints)
	}
	return body, nil
}
