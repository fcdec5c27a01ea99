package github

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/store"
)

// GitHub allows 80 calls that create content in a minute and 500 in an hour. We
// leave some for the person whose token it is.
const (
	writesPerMinute = 72
	writesPerHour   = 480
)

// limits keeps our calls under GitHub's rate limits, and holds them back once one is hit.
type limits struct {
	clock clockwork.Clock
	until time.Time
	// strikes counts the refusals in a row that named no wait.
	strikes int
	// writes holds the times of the latest writes, oldest first.
	writes []time.Time
}

// allow says whether a call may be made now, with room for so many writes.
func (l *limits) allow(writes int) error {
	until := l.until
	for window, most := range map[time.Duration]int{time.Minute: writesPerMinute, time.Hour: writesPerHour} {
		if over := len(l.writes) + min(writes, most) - most; writes > 0 && over > 0 {
			if free := l.writes[over-1].Add(window); free.After(until) {
				until = free
			}
		}
	}
	if wait := l.clock.Until(until); wait > 0 {
		return rateLimited(wait)
	}
	return nil
}

func (l *limits) wrote() {
	l.writes = append(l.writes, l.clock.Now())
	l.writes = slices.Delete(l.writes, 0, max(0, len(l.writes)-writesPerHour))
}

// served notes an answer that may have used up the hour's quota.
func (l *limits) served(h http.Header) {
	if wait, spent := l.untilReset(h); spent {
		l.until = l.clock.Now().Add(wait)
	}
}

func (l *limits) refused(h http.Header) *store.TreeError {
	wait, named := l.untilReset(h)
	if seconds, err := strconv.Atoi(h.Get("Retry-After")); err == nil {
		wait, named = time.Duration(seconds)*time.Second, true
	}
	if !named {
		// Refusals that are far apart start again at a minute.
		if l.clock.Since(l.until) > time.Minute {
			l.strikes = 0
		}
		wait = time.Minute << min(l.strikes, 4)
		l.strikes++
	}
	wait = min(max(wait, time.Second), time.Hour)
	l.until = l.clock.Now().Add(wait)
	return rateLimited(wait)
}

// untilReset returns the wait for a new quota, if this one is spent. It counts by
// GitHub's clock, since ours may be wrong.
func (l *limits) untilReset(h http.Header) (time.Duration, bool) {
	reset, err := strconv.ParseInt(h.Get("X-RateLimit-Reset"), 10, 64)
	if err != nil || !quotaSpent(h) {
		return 0, false
	}
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = l.clock.Now()
	}
	return min(time.Unix(reset, 0).Sub(now), time.Hour), true
}

func quotaSpent(h http.Header) bool { return h.Get("X-RateLimit-Remaining") == "0" }

func isRateLimit(resp *http.Response, message string) bool {
	return resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode == http.StatusForbidden &&
		(quotaSpent(resp.Header) || resp.Header.Get("Retry-After") != "" || mentions(message, "rate limit"))
}

func rateLimited(wait time.Duration) *store.TreeError {
	return &store.TreeError{
		Fault: store.RateLimited, Wait: wait,
		Cause: fmt.Sprintf("waiting %s for GitHub's rate limit", max(wait.Round(time.Second), time.Second)),
	}
}
