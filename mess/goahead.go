package mess

import "slices"

// effective returns the items as they count. An overruled completion only asks
// for the go-ahead, and an overruled go-ahead is only words.
func (m Message) effective() []Item {
	if m.Ignored {
		return nil
	}
	if !m.Overruled {
		return m.Items
	}
	items := slices.Clone(m.Items)
	for i, item := range items {
		if confirm, _ := item.confirm(); confirm {
			items[i].Body = item.Body.Without("confirm")
		} else if item.status().Succeeded() {
			items[i].Body = item.Body.With("code", Text(string(NeedsConfirmation)))
		}
	}
	return items
}

// asWritten is m as its sender meant it, even if it is overruled or ignored.
func (m Message) asWritten() Message {
	m.Overruled, m.Ignored = false, false
	return m
}

// GivesGoAhead reports whether m says to go ahead, whether or not that counts.
func (m Message) GivesGoAhead() bool {
	return slices.ContainsFunc(m.Items, func(item Item) bool { confirm, _ := item.confirm(); return confirm })
}

// WithGoAheadsOf returns a copy from a file in which only the go-aheads of the
// original count. Anyone who can write to a file can write under the agent's name.
func (t Thread) WithGoAheadsOf(original Thread) Thread {
	index := indexByKey(keyMessages(original.Messages))
	t.Messages = slices.Clone(t.Messages)
	for i, m := range keyMessages(t.Messages) {
		if j, known := index[m.key]; m.GivesGoAhead() {
			t.Messages[i].Overruled = !known || original.Messages[j].Overruled
		}
	}
	return t
}

// overrule marks, in a union of two copies, the completions that come without the
// go-ahead that the request asks for. One that ours has accepted stands, unless theirs
// has overruled it. It reports whether that changes a message of ours.
func overrule(t Thread, all, our, their []keyed) (changed bool) {
	inOurs, inTheirs := indexByKey(our), indexByKey(their)
	state, needed := t.atStart(), t.Request().ConfirmBefore
	for i, m := range all {
		o, old := inOurs[m.key]
		j, shared := inTheirs[m.key]
		wasOverruled := old && our[o].Overruled || shared && their[j].Overruled
		switch {
		case m.GivesGoAhead() && wasOverruled:
			m.Overruled = true
		case slices.ContainsFunc(m.Items, func(item Item) bool { return item.status().Succeeded() }):
			m.Overruled = needed && !state.Confirmed && !state.Status.Final() && (wasOverruled || !old)
		}
		changed = changed || old && m.Overruled != our[o].Overruled
		all[i], t.Messages[i] = m, m.Message
		state, _ = state.step(m.Message)
	}
	return changed
}
