package auth

import (
	"regexp"
	"slices"

	"messrelay/mess"
	"messrelay/store"
)

// Journalled makes a write store its own entry, which names the threads that it changes.
func (s *Service) Journalled(p Principal, action string, w store.Write, targets ...string) store.Write {
	decide := w.Decide
	w.Decide = func(snapshot store.Snapshot) (store.Change, error) {
		change, err := decide(snapshot)
		if err != nil || len(change.Put)+len(change.State) == 0 {
			return change, err
		}
		e := p.Entry(action, slices.Clone(targets)...)
		for _, r := range change.Put {
			e.Targets = append(e.Targets, string(r.Thread.Ref))
		}
		return s.Journal.Add(change, e), nil
	}
	return w
}

// refShape keeps whatever else a caller may have pasted out of the journal.
var refShape = regexp.MustCompile(`^(\d{4}-\d\d-\d\d|note|prompt)-[A-Za-z0-9-]{1,80}$`)

// Record journals a refusal, or with no code a success that has no commit to carry its entry.
func (s *Service) Record(p Principal, action, ref string, refused mess.Code) {
	if _, err := s.People(p.Tenant); err != nil {
		return
	}
	e := p.Entry(action)
	if e.Refused = refused; refShape.MatchString(ref) {
		e.Targets = []string{ref}
	}
	s.Journal.Note(p.Tenant, e)
}
