package mess

import (
	"cmp"
	"slices"
	"time"
)

// readItems reads a MESS list as tools write it and as people type it.
func readItems(list Value) []Item {
	var items []Item
	for _, entry := range list.Items() {
		if entry.Shape() != MapShape && !entry.IsZero() {
			items = append(items, ResponseItem(entry.Items()...))
		}
		for _, item := range fieldItems(entry) {
			if item.Kind == RequestKind {
				if item.Body.Shape() == TextShape {
					item.Body = Map(Field{"intent", item.Body})
				}
				item.Body = respell(item.Body, requestFields...)
			} else if body, err := tidyBody(item, time.Time{}, time.UTC); err == nil {
				item.Body = body
			}
			items = append(items, item)
		}
	}
	return items
}

// withTarget moves a target that the items name onto the message.
func (m Message) withTarget() Message {
	m.Items = slices.Clone(m.Items)
	for i, item := range m.Items {
		re := item.Body.Get("re").Scalar()
		if _, spoken := shorthands[item.Kind]; spoken && re != "" && cmp.Or(m.Re, re) == re {
			m.Re, m.Items[i].Body = re, item.Body.Without("re")
		}
	}
	return m
}
