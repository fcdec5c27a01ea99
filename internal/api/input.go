package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/mail"
	"messrelay/relay/ops"
	"messrelay/relay/prompts"
	"messrelay/relay/requests"
	"messrelay/store"
)

// This file puts an operation's input on the wire and takes it off, by the tags that
// package ops describes.

// bodyOf returns a pointer to what travels as the body: a string, a value for JSON, or nil.
func bodyOf(in any) any {
	switch w := in.(type) {
	case *requests.Wait:
		return &waitBody{w, (*seconds)(&w.Timeout)}
	case *mail.Wait:
		return &mailWaitBody{w, (*seconds)(&w.Timeout)}
	case *prompts.Prompt:
		return &promptBody{w, (*seconds)(&w.Timeout)}
	case *prompts.LinkWait:
		return &linkWaitBody{w, (*seconds)(&w.Timeout)}
	}
	for tag, field := range ops.Tagged(in, "op") {
		if tag == "text" {
			return field
		}
	}
	for range ops.Tagged(in, "json") {
		return in
	}
	return nil
}

type waitBody struct {
	*requests.Wait
	Timeout *seconds `json:"timeout_seconds"`
}

type mailWaitBody struct {
	*mail.Wait
	Timeout *seconds `json:"timeout_seconds"`
}

type promptBody struct {
	*prompts.Prompt
	Timeout *seconds `json:"timeout_seconds"`
}

type linkWaitBody struct {
	*prompts.LinkWait
	Timeout *seconds `json:"timeout_seconds"`
}

// seconds is a wait on the wire.
type seconds time.Duration

func (s *seconds) MarshalJSON() ([]byte, error) { return json.Marshal(time.Duration(*s).Seconds()) }

func (s *seconds) UnmarshalJSON(data []byte) error {
	var n float64
	if err := json.Unmarshal(data, &n); err != nil {
		return err
	}
	return s.set(n)
}

func (s *seconds) set(n float64) error {
	// Written so that NaN fails too.
	if most := relay.MaxWait.Seconds(); !(n >= 0 && n <= most) {
		return mess.Refuse(mess.Invalid, "a wait of %g seconds is not possible: give from 0 to %g", n, most)
	}
	*s = seconds(n * float64(time.Second))
	return nil
}

// readQuery sets the fields that a query names. If strict, and the input has any such
// fields, it refuses other names.
func readQuery(query url.Values, in any, strict bool) (err error) {
	var known []string
	for tag, field := range ops.Tagged(in, "query") {
		name, yes, _ := strings.Cut(tag, "=")
		if known = append(known, name); strings.Join(query[name], "") != "" {
			err = cmp.Or(err, readParameter(name, query[name], cmp.Or(yes, "true"), field))
		}
	}
	for name := range query {
		if strict && known != nil && !slices.Contains(known, name) {
			return mess.Refuse(mess.Invalid, "there is no parameter %q: use %s", name, strings.Join(known, ", "))
		}
	}
	return err
}

func readParameter(name string, values []string, yes string, field any) (err error) {
	value := values[0]
	explain := func(err error, fix string) error {
		if err != nil {
			err = mess.Refuse(mess.Invalid, "%s is %q: write %s", name, value, fix)
		}
		return err
	}
	switch field := field.(type) {
	case *string:
		*field = value
	case *[]string:
		*field = values
	case *bool:
		*field = value == yes
	case *int:
		*field, err = strconv.Atoi(value)
		return explain(err, "a whole number")
	case *time.Time:
		*field, err = time.Parse(time.RFC3339Nano, value)
		return explain(err, "a time like 2026-01-31T08:00:00Z")
	case *time.Duration:
		n, err := strconv.ParseFloat(value, 64)
		return cmp.Or(explain(err, "a number of seconds"), (*seconds)(field).set(n))
	case *mess.Priority:
		*field, err = mess.ParsePriority(value)
	case *store.Set:
		if *field = store.Set(value); !slices.Contains([]store.Set{store.Open, store.Finished, store.Active, store.Undelivered}, *field) {
			err = mess.Refuse(mess.Invalid, "there is no set %q: use open, finished, active or undelivered", value)
		}
	case *[]mess.Status:
		for name := range strings.FieldsFuncSeq(strings.Join(values, ","), func(r rune) bool { return r == ',' }) {
			// A thread from another tool may have a status of its own.
			status, _ := mess.ParseStatus(name)
			*field = append(*field, cmp.Or(status, mess.Status(name)))
		}
	default:
		err = fmt.Errorf("the parameter %s is a %T, which cannot be read", name, field)
	}
	return err
}

// queryOf writes what readQuery reads.
func queryOf(in any) url.Values {
	query := url.Values{}
	for tag, field := range ops.Tagged(in, "query") {
		name, yes, _ := strings.Cut(tag, "=")
		value := reflect.ValueOf(field).Elem()
		if value.IsZero() {
			continue
		}
		switch field := field.(type) {
		case *bool:
			query.Set(name, cmp.Or(yes, "true"))
		case *time.Time:
			query.Set(name, field.Format(time.RFC3339Nano))
		case *time.Duration:
			query.Set(name, strconv.FormatFloat(field.Seconds(), 'f', -1, 64))
		case *[]string, *[]mess.Status:
			for _, item := range value.Seq2() {
				query.Add(name, item.String())
			}
		default:
			query.Set(name, fmt.Sprint(value))
		}
	}
	return query
}
