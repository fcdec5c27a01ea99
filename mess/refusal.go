package mess

import (
	"errors"
	"fmt"
)

// Refusal says why something was not done and how to put it right. Nothing has
// been stored. Its message holds nothing that an executor wrote.
type Refusal struct {
	Code    Code   `json:"code"`
	Message string `json:"error"`
	// RetryAfter is the seconds to wait, with TooFast.
	RetryAfter int `json:"retry_after,omitempty"`
}

func (r *Refusal) Error() string { return r.Message }

// Code is a stable name for a kind of Refusal.
type Code string

// The codes.
const (
	Invalid         Code = "invalid"
	NotFound        Code = "not_found"
	Ambiguous       Code = "ambiguous"
	Unauthenticated Code = "unauthenticated"
	Forbidden       Code = "forbidden"
	ClaimedByOther  Code = "held"
	NotClaimed      Code = "not_held"
	AlreadyFinal    Code = "final"
	Unconfirmed     Code = "unconfirmed"
	OverLimit       Code = "limit"
	TooFast         Code = "rate_limited"
	Unavailable     Code = "unavailable"
)

// Refuse makes a Refusal.
func Refuse(code Code, format string, args ...any) error { return refuse(code, format, args...) }

func refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// CodeOf returns the code of a Refusal, and "" for any other error.
func CodeOf(err error) Code {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r.Code
	}
	return ""
}
