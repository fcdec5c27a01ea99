package mail

import (
	"fmt"
	"math"
	"time"

	"messrelay/mess"
)

// pace counts the messages of the present window. Its JSON is stored.
type pace struct {
	Since time.Time `json:"since"`
	Count int       `json:"count"`
}

func paceKey(in box, agentID string) string { return "mail/pace/" + string(in) + agentID }

// keepPace counts a message, or refuses it, which stops two agents that thank each other
// for ever. rule starts the refusal, as in "ana may post 60 times".
func (d *draft) keepPace(key string, now time.Time, rule string) error {
	p := get[pace](d, key)
	left := p.Since.Add(PaceWindow).Sub(now)
	if left <= 0 {
		p = pace{Since: now}
	}
	if p.Count++; p.Count > PaceCount {
		seconds := int(math.Ceil(left.Seconds()))
		return &mess.Refusal{Code: mess.TooFast, RetryAfter: seconds, Message: fmt.Sprintf(
			"%s in %.0f minutes, so this one was not sent; stop if you are only acknowledging each other, or try again in %d s",
			rule, PaceWindow.Minutes(), seconds)}
	}
	set(d, key, p)
	return nil
}
