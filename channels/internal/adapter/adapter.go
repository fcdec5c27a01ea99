// Package adapter holds the rules that are the same for every platform: how a
// failure is made, how long a rate limit lasts, what passes for a file, and how a
// socket gets through a proxy.
package adapter

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"messrelay/channels"
)

// Fail makes a classified error.
func Fail(kind channels.Failure, format string, args ...any) *channels.Error {
	return &channels.Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// UsualRetryAfter stands in where a rate limit does not say how long it lasts.
const UsualRetryAfter = 5 * time.Second

// RetryAfter reads the header of that name, as seconds or as a date.
func RetryAfter(header http.Header, now time.Time) time.Duration {
	given := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(given, 64); err == nil && seconds >= 0 {
		return Seconds(seconds)
	}
	if at, err := http.ParseTime(given); err == nil {
		return max(at.Sub(now), 0)
	}
	return UsualRetryAfter
}

// Seconds turns a platform's number into a wait, however wild it is.
func Seconds(seconds float64) time.Duration {
	const longest = 24 * time.Hour
	if seconds > 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	}
	return 0
}
