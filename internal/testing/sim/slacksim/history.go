package slacksim

import (
	"regexp"
	"slices"
	"strconv"
)

var tsPattern = regexp.MustCompile(`^(\d{1,12})(?:\.(\d{1,6}))?$`)

func micros(ts string) (int64, bool) {
	parts := tsPattern.FindStringSubmatch(ts)
	if parts == nil {
		return 0, false
	}
	n, err := strconv.ParseInt(parts[1]+(parts[2] + "000000")[:6], 10, 64)
	return n, err == nil
}

// between keeps the messages that oldest, latest and inclusive ask for.
func between(a args, messages []*message) ([]*message, *refusal) {
	for name, side := range map[string]int64{"oldest": 1, "latest": -1} {
		if a.Get(name) == "" || a.Get(name) == "0" {
			continue
		}
		bound, ok := micros(a.Get(name))
		if !ok {
			return nil, malformed("invalid_ts_"+name, "%s is %q", name, a.Get(name))
		}
		messages = filter(messages, func(m *message) bool {
			at, _ := micros(m.TS)
			return (at-bound)*side > 0 || at == bound && a.flag("inclusive")
		})
	}
	return messages, nil
}

func (s *Server) historyOf(a args) (*channel, *refusal) {
	c, bad := s.readable(a.Get("channel"), "history")
	if bad == nil && !c.BotIsIn {
		bad = refuse("not_in_channel")
	}
	return c, bad
}

func (s *Server) history(a args) (result, *refusal) {
	c, bad := s.historyOf(a)
	if bad != nil {
		return nil, bad
	}
	found, bad := between(a, filter(c.messages, func(m *message) bool { return !m.isReply() || m.Root != nil }))
	if bad != nil {
		return nil, bad
	}
	slices.Reverse(found)
	return s.messagePage(a, nil, found)
}

func (s *Server) threadReplies(a args) (result, *refusal) {
	c, bad := s.historyOf(a)
	if bad != nil {
		return nil, bad
	}
	root := c.message(a.Get("ts"))
	if root == nil {
		return nil, refuse("thread_not_found")
	}
	found, bad := between(a, root.replies())
	if bad != nil {
		return nil, bad
	}
	return s.messagePage(a, []*message{root}, found)
}

// messagePage answers with one page of found. A thread's root leads every page,
// whatever the bounds are.
func (s *Server) messagePage(a args, lead, found []*message) (result, *refusal) {
	most := maxPage
	if s.historyEvery > 0 {
		most = 15 - len(lead)
	}
	found, res, bad := page(a, found, most, func(m *message) string { return m.TS })
	if bad != nil {
		return nil, bad
	}
	shown := []message{}
	for _, m := range slices.Concat(lead, found) {
		copied := *m
		if m.Metadata != nil && !a.flag("include_all_metadata") {
			copied.Metadata = &metadata{EventType: m.Metadata.EventType}
		}
		shown = append(shown, copied)
	}
	res["messages"] = shown
	return res, nil
}
