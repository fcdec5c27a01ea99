package api

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay"
	"messrelay/store"
)

// parameters reads a query string, and keeps its first mistake.
type parameters struct {
	url.Values
	err error
}

func (c call) parameters(known ...string) *parameters {
	p := &parameters{Values: c.URL.Query()}
	for name := range p.Values {
		if !slices.Contains(known, name) {
			p.fail("there is no parameter %q: use %s", name, strings.Join(known, ", "))
		}
	}
	return p
}

func (p *parameters) fail(format string, args ...any) {
	p.err = cmp.Or(p.err, mess.Refuse(mess.Invalid, format, args...))
}

func (p *parameters) number(name string) int {
	n, err := strconv.Atoi(cmp.Or(p.Get(name), "0"))
	if err != nil {
		p.fail("%s is %q: write a whole number", name, p.Get(name))
	}
	return n
}

func (p *parameters) time(name string) time.Time {
	t, err := time.Parse(time.RFC3339Nano, p.Get(name))
	if err != nil && p.Get(name) != "" {
		p.fail("%s is %q: write a time like 2026-01-31T08:00:00Z", name, p.Get(name))
	}
	return t
}

func (p *parameters) wait() time.Duration {
	seconds, err := strconv.ParseFloat(cmp.Or(p.Get("wait"), "0"), 64)
	if err != nil {
		p.fail("wait is %q: write a number of seconds", p.Get("wait"))
	}
	wait, err := waitOf(seconds)
	p.err = cmp.Or(p.err, err)
	return wait
}

func waitOf(seconds float64) (time.Duration, error) {
	// Written so that NaN fails too.
	if most := relay.MaxWait.Seconds(); !(seconds >= 0 && seconds <= most) {
		return 0, mess.Refuse(mess.Invalid, "a wait of %g seconds is not possible: give from 0 to %g", seconds, most)
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

func (c call) query() (relay.Query, error) {
	p := c.parameters("set", "status", "executor", "since", "text", "cursor", "limit", "wait", "notes", "by_change")
	q := relay.Query{
		Set: store.Set(p.Get("set")), Executor: p.Get("executor"), Since: p.time("since"), Text: p.Get("text"),
		Cursor: p.Get("cursor"), Limit: p.number("limit"), Wait: p.wait(), Notes: p.Get("notes") == "true", ByChange: p.Get("by_change") == "true",
	}
	if !slices.Contains([]store.Set{"", store.Open, store.Finished, store.Active, store.Undelivered}, q.Set) {
		p.fail("there is no set %q: use open, finished, active or undelivered", q.Set)
	}
	for name := range strings.FieldsFuncSeq(strings.Join(p.Values["status"], ","), func(r rune) bool { return r == ',' }) {
		// A thread from another tool may have a status of its own.
		status, _ := mess.ParseStatus(name)
		q.Statuses = append(q.Statuses, cmp.Or(status, mess.Status(name)))
	}
	return q, p.err
}

// encodeQuery writes what query reads.
func encodeQuery(q relay.Query) url.Values {
	values := url.Values{}
	for name, value := range map[string]string{"set": string(q.Set), "executor": q.Executor, "text": q.Text, "cursor": q.Cursor} {
		if value != "" {
			values.Set(name, value)
		}
	}
	for _, status := range q.Statuses {
		values.Add("status", string(status))
	}
	if !q.Since.IsZero() {
		values.Set("since", q.Since.Format(time.RFC3339Nano))
	}
	if q.Limit != 0 {
		values.Set("limit", strconv.Itoa(q.Limit))
	}
	if q.Notes {
		values.Set("notes", "true")
	}
	if q.ByChange {
		values.Set("by_change", "true")
	}
	if q.Wait != 0 {
		values.Set("wait", strconv.FormatFloat(q.Wait.Seconds(), 'f', -1, 64))
	}
	return values
}
