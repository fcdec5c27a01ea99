package planner

import "messrelay/mess"

// Attach returns the thread with the files that were stored for the items' inline ones,
// and the items with an entry for each in its place.
func Attach(t mess.Thread, items []mess.Item, files []mess.Attachment) (mess.Thread, []mess.Item) {
	items = replaceFiles(items, func(i int) (entry mess.Value) {
		t, entry = t.Attach(files[i])
		return entry
	})
	return t, items
}

func replaceFiles(items []mess.Item, entry func(index int) mess.Value) []mess.Item {
	count := 0
	items, _ = mess.ReplaceInline(items, func(mess.Inline) (mess.Value, error) { // It fails only if this does.
		count++
		return entry(count - 1), nil
	})
	return items
}
