package running

import (
	"fmt"
	"slices"

	"messrelay/mess"
	"messrelay/store"
)

// FileProblemsOf says what the files have done to a thread, or cannot do.
func (t *Tenant) FileProblemsOf(r store.Record) (problems []string) {
	if r.Corrected != "" {
		problems = append(problems, fmt.Sprintf("the outcome was corrected: it had ended here as %s, but a thread file shows that someone acted earlier; go by the status and result that it has now", r.Corrected))
	}
	problems = append(problems, goAheadProblems(r.Thread)...)
	if r.Thread.Request().Approvals > 0 && r.Thread.Status.Succeeded() && t.DecidedElsewhere(r) {
		problems = append(problems, "these approvals are only what a thread file says of another relay; this one counted none, so ask here before you act on them")
	}
	if slices.ContainsFunc(r.Thread.Messages, func(m mess.Message) bool { return m.Ignored }) {
		problems = append(problems, "part of a thread file was ignored: a file cannot approve, speak for someone whom to leaves out, or complete a form "+
			"without a good value for each required field; answer in chat, in the web inbox or with a command")
	}
	for _, lost := range r.LostClaims {
		if lost.To.ID == r.Thread.Executor.ID {
			problems = append(problems, fmt.Sprintf("%s claimed this before %s, in another app, so %[2]s can leave it", lost.To, lost.By))
		}
	}
	for _, m := range t.Mirrors {
		problems = append(problems, named(m.Name(), m.ProblemsOf(r.Thread.Ref))...)
	}
	return problems
}

// goAheadProblems says where a file has gone round the agent's go-ahead.
func goAheadProblems(t mess.Thread) (problems []string) {
	if t.Status.Succeeded() && t.NeedsGoAhead() {
		return []string{"this was completed in another app without the go-ahead that it asked for"}
	}
	for _, m := range t.Messages {
		switch {
		case !m.Overruled || t.Confirmed:
		case m.GivesGoAhead():
			problems = append(problems, "a go-ahead in a thread file does not count, since anyone may have written it; the agent must give it here")
		default:
			problems = append(problems, "a thread file called this done without the go-ahead that it asks for, which did not complete it; it may have been done all the same, so ask")
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(problems)))
}

func (t *Tenant) fileProblems() (problems []string) {
	for _, m := range t.Mirrors {
		problems = append(problems, named(m.Name(), m.Problems())...)
	}
	return append(problems, named(store.CapabilitiesDir, t.ownCapabilities().Problems)...)
}

func named(name string, problems []string) []string {
	for i := range problems {
		problems[i] = name + ": " + problems[i]
	}
	return problems
}

// Problems says what keeps cards from people. withFiles adds the mirrors', which may name any thread.
func (t *Tenant) Problems(withFiles bool) []string {
	var problems []string
	for _, d := range t.SortedDestinations() {
		if part := health(d); part.Problem != "" {
			problems = append(problems, part.Name+": "+part.Problem)
		}
	}
	if !withFiles {
		return problems
	}
	return append(problems, t.fileProblems()...)
}
