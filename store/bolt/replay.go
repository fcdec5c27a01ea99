package bolt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// replay returns what a crash left in the log after the frames that relay.db has.
// It refuses a log that may have lost a write, unless the waiver is there.
func (w *wal) replay(m meta) (*recent, error) {
	_, noWaiver := os.Stat(w.waiver)
	waived := noWaiver == nil
	w.exists = waived || m.logging

	var frames []frame
	for _, file := range w.files {
		found, err := w.read(file.path, m.logging)
		if err != nil && (!waived || !errors.Is(err, ErrDamaged)) {
			return nil, err
		}
		frames = append(frames, found...)
	}
	frames = slices.DeleteFunc(frames, func(f frame) bool { return f.number <= m.copied })
	slices.SortFunc(frames, func(a, b frame) int { return cmp.Compare(a.number, b.number) })

	r := newRecent(m.copied)
	for _, f := range frames {
		if f.number != r.last+1 {
			if waived {
				break
			}
			return nil, w.damaged(w.String(), errors.New("a write is missing between others"))
		}
		r.last++
		for _, e := range f.edits {
			r.edits.ReplaceOrInsert(e)
		}
	}
	return r, nil
}

// read returns the frames of one file. If it is needed, it must have some.
func (w *wal) read(path string, needed bool) ([]frame, error) {
	data, err := os.ReadFile(path)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && needed:
		return nil, w.damaged(path, errors.New("it is missing"))
	case missing:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot read the store's last writes: %w; give this user access to that file", err)
	}
	w.exists = true
	found, err := findFrames(data, w.salt)
	if err == nil && needed && len(found) == 0 {
		err = errors.New("nothing in it can be read")
	}
	if err != nil {
		return nil, w.damaged(path, err)
	}
	return found, nil
}

func (w *wal) damaged(what string, cause error) error {
	return fmt.Errorf("%s is %w (%w), and the last writes before a crash may be in it alone; put it back as it was, "+
		"or make an empty file %s to start without those that cannot be read", what, ErrDamaged, cause, w.waiver)
}
