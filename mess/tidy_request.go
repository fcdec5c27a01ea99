package mess

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

var (
	requestKeys = Keys{
		Known: slices.Concat(requestFields, termFields, []string{"files", "depends_on", "not_before"}),
		// As a custom field, any of these would let one click do.
		Other: map[string]string{
			"required_approvals": "approvals", "min_approvals": "approvals", "num_approvals": "approvals",
			"approvals_required": "approvals", "approvals_needed": "approvals", "approval_count": "approvals",
		},
	}
	constraintKeys = Keys{Known: []string{"timing", "depends_on", "not_before", "expires", "needed_by", "confirm_before"}}
	timingKeys     = Keys{Known: []string{"not_before", "expires"}, Other: map[string]string{"needed_by": "expires", "expires_at": "expires"}}
)

// tidyRequest checks a request as a model wrote it, and puts the fields that
// we know in the form that other tools need. Times without a zone are in zone.
func tidyRequest(body Value, now time.Time, zone *time.Location) (Value, error) {
	body, err := withIntent(body)
	if err != nil {
		return body, err
	}
	for _, tidy := range []func(Value) (Value, error){withConstraints, tidySingles, tidyGoAhead, tidyLists, tidyFiles} {
		if body, err = tidy(body); err != nil {
			return body, err
		}
	}
	if body, err = tidyTerms(body, now.In(zone)); err != nil {
		return body, err
	}
	return tidyTimes(body, now, zone)
}

// withIntent returns the request's map, with its keys spelled properly and its intent as text.
func withIntent(body Value) (Value, error) {
	if decoded := body.Decoded(); decoded.Shape() == MapShape {
		body = decoded
	}
	if inner, wrapped := body.under("request"); wrapped {
		return withIntent(inner)
	}
	if len(body.items) == 1 {
		return withIntent(body.items[0])
	}
	if body.Shape() == TextShape {
		body = Map(Field{"intent", body})
	}
	body, err := requestKeys.Correct(body)
	if err != nil {
		return body, err
	}
	intent := body.Get("intent")
	if decoded := intent.Decoded(); decoded.Shape() == MapShape {
		intent = decoded
	}
	if intent = intent.Unwrapped("intent"); !intent.isFlat() || strings.TrimSpace(intent.Prose("intent")) == "" {
		return body, refuse(Invalid, `a request needs an intent: say in words what should be done, as in intent: "Is the garage door closed?"`)
	}
	body = body.With("intent", Text(intent.Prose("intent")))
	for _, key := range requestKeys.Known {
		if key != "intent" && body.Get(key).IsBlank() {
			body = body.Without(key)
		}
	}
	return body, nil
}

// tidySingles checks the fields that hold one value.
func tidySingles(body Value) (Value, error) {
	for _, key := range []string{"id", "priority", "needed_by"} {
		switch given := body.Get(key).Decoded().Unwrapped(key); {
		case given.IsZero():
		case given.Scalar() == "":
			return body, refuse(Invalid, "%s must be one value, not %.80q", key, given.String())
		default:
			body = body.With(key, given)
		}
	}
	if body.Get("priority").IsZero() {
		return body, nil
	}
	priority, err := ParsePriority(body.Get("priority").Scalar())
	return body.With("priority", Text(string(priority))), err
}

// tidyGoAhead refuses the likes of requires_confirmation: true, with which the agent
// would count on a go-ahead that nobody asks for.
func tidyGoAhead(body Value) (Value, error) {
	for _, f := range body.Fields() {
		name := bare(f.Key)
		if set, _ := f.Value.Truth(); set && body.Get("confirm_before").IsZero() && strings.Contains(name, "confirm") && !strings.Contains(name, "confirmed") {
			return body, refuse(Invalid, "%.80q is not known; give confirm_before: true if the person must get your go-ahead before acting, "+
				"or response_hint: [confirmation] for a yes or no", f.Key)
		}
	}
	return tidyTruth(body, "confirm_before")
}

func tidyLists(body Value) (Value, error) {
	body = tidyNeeds(tidyEntries(body, "context"), "response_hint", hintNames, "type", "kind", "name", "hint")
	for _, key := range []string{"requires", "required_capabilities"} {
		body = tidyNeeds(body, key, Keys{}, "id", "capability", "name")
	}
	return tidyOptions(body)
}

// withConstraints moves each constraint to its place, from a level above or below. Left
// there, it would be shown as a custom field and have no effect.
func withConstraints(body Value) (Value, error) {
	body = respell(body, "timing")
	constraints, err := constraintKeys.Correct(body.Get("constraints").Decoded().Unwrapped("constraints"))
	if err != nil {
		return body, fmt.Errorf("constraints: %w", err)
	}
	for _, key := range []string{"needed_by", "confirm_before"} {
		if given := constraints.Get(key); !given.IsZero() && body.Get(key).IsZero() {
			body, constraints = body.With(key, given), constraints.Without(key)
		}
	}
	if !constraints.IsZero() {
		body = body.With("constraints", constraints)
	}
	if body.Get("timing").Decoded().Shape() == MapShape {
		body = lower(body, "timing", "constraints")
	}
	for _, key := range []string{"depends_on", "not_before"} {
		if body = lower(body, key, "constraints"); !body.Get(key).IsZero() {
			return body, refuse(Invalid, "%s cannot stand beside these constraints; give it once, as in constraints: {%[1]s: …}", key)
		}
	}
	if constraints = body.Get("constraints"); constraints.Shape() != MapShape {
		return body, nil
	}
	timing, err := timingKeys.Correct(constraints.Get("timing").Decoded())
	if err != nil {
		return body, fmt.Errorf("timing: %w", err)
	}
	if !timing.IsZero() {
		constraints = constraints.With("timing", timing)
	}
	constraints = lower(lower(constraints, "not_before", "timing"), "expires", "timing")
	needed := constraints.Get("depends_on").Names("depends_on")
	for i, item := range needed {
		if name, _ := item.named("ref", "re", "id"); name != "" {
			needed[i] = Text(name)
		}
	}
	return body.With("constraints", withList(constraints, "depends_on", needed)), nil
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

func tidyTimes(body Value, now time.Time, zone *time.Location) (Value, error) {
	constraints := body.Get("constraints")
	timing := constraints.Get("timing")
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
