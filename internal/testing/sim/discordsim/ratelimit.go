package discordsim

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"
)

// bucket allows a number of calls in a fixed window.
type bucket struct {
	remaining int
	resets    time.Time
}

func (s *Server) bucket(key string, limit int, window time.Duration) *bucket {
	b, now := s.buckets[key], s.clock.Now()
	if b == nil || !now.Before(b.resets) {
		b = &bucket{remaining: limit, resets: now.Add(window)}
		s.buckets[key] = b
	}
	return b
}

func (b *bucket) take() bool {
	if b.remaining == 0 {
		return false
	}
	b.remaining--
	return true
}

func (s *Server) withinRateLimit(r *request, run func(*request) response) response {
	if r.PathValue("interaction_id") != "" {
		return run(r)
	}
	now := s.clock.Now()
	limit, window := 100_000, time.Second
	if s.opts.RealisticRateLimits {
		limit, window = 5, 5*time.Second
		if global := s.bucket("global", 50, time.Second); r.route.needsToken() && !global.take() {
			return tooManyRequests(global.resets.Sub(now), "global")
		}
	}
	resource := r.PathValue("channel_id") + r.PathValue("guild_id") + r.PathValue("webhook_token")
	b := s.bucket(r.route.pattern+resource, limit, window)
	var answer response
	if b.take() {
		answer = run(r)
	} else {
		answer = tooManyRequests(b.resets.Sub(now), "user")
	}
	name := sha256.Sum256([]byte(r.route.pattern))
	answer.header.Set("X-RateLimit-Bucket", fmt.Sprintf("%x", name[:16]))
	answer.header.Set("X-RateLimit-Limit", strconv.Itoa(limit))
	answer.header.Set("X-RateLimit-Remaining", strconv.Itoa(b.remaining))
	answer.header.Set("X-RateLimit-Reset", fmt.Sprintf("%.3f", float64(b.resets.UnixMilli()+1)/1000))
	answer.header.Set("X-RateLimit-Reset-After", fmt.Sprintf("%.3f", seconds(b.resets.Sub(now))))
	return answer
}

// seconds rounds up to a millisecond, so that waiting this long is enough.
func seconds(d time.Duration) float64 {
	return math.Ceil(float64(d)/float64(time.Millisecond)) / 1000
}

func tooManyRequests(wait time.Duration, scope string) response {
	answer := jsonResponse(http.StatusTooManyRequests, object{
		"message": "You are being rate limited.", "retry_after": seconds(wait), "global": scope == "global",
	})
	answer.header.Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	answer.header.Set("X-RateLimit-Scope", scope)
	if scope == "global" {
		answer.header.Set("X-RateLimit-Global", "true")
	}
	return answer
}

// inMilliseconds puts a rate limit as version 6 does, which a URL without a version gets.
// Only webhooks are held to that: a bot's base address stands in for one with a version.
func inMilliseconds(answer response) response {
	var body object
	if answer.status != http.StatusTooManyRequests || json.Unmarshal(answer.body, &body) != nil {
		return answer
	}
	wait, _ := body["retry_after"].(float64)
	millis := int(math.Ceil(wait * 1000))
	body["retry_after"] = millis
	answer.body = encode(body)
	answer.header.Set("Retry-After", strconv.Itoa(millis))
	return answer
}
