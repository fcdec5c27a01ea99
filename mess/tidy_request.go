package mess

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

var listFields = []string{"context", "response_hint", "requires", "options"}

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
