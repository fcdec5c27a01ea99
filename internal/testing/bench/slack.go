package main

import (
	"sync"
	"time"

	"messrelay/internal/testing/sim/slacksim"
)

// slack is the simulator, with a stopwatch on its main channel.
type slack struct {
	*slacksim.Server
	mu sync.Mutex
	// posts holds when each card came.
	posts []time.Time
}

func newSlack(s *scope) *slack {
	chat := &slack{}
	chat.Server = slacksim.New(s, slacksim.Options{FormWait: time.Nanosecond, AckTimeout: waitLimit, Posted: func(channel string, at time.Time) {
		chat.mu.Lock()
		defer chat.mu.Unlock()
		if channel == chat.Channel() {
			chat.posts = append(chat.posts, at)
		}
	}})
	return chat
}

func (c *slack) posted() []time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.posts
}

// timePost times a request until its card comes. No other card may be on its way.
func (c *slack) timePost(s *scope, request func()) time.Duration {
	time.Sleep(breath)
	before, began := len(c.posted()), time.Now()
	request()
	s.until("a card is posted", func() bool { return len(c.posted()) > before })
	return c.posted()[before].Sub(began)
}
