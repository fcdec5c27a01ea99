package requests

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"messrelay/mess"
	"messrelay/store"
)

// target is a thread that a batch names: one of its own requests, or a stored one.
type target struct {
	request *request
	ref     mess.Ref
	// re is the ref of the thread or message, if the thread is stored.
	re string
}

func (t target) threadRef() mess.Ref {
	if t.request != nil {
		return t.request.ref
	}
	return t.ref
}

func (b *batch) target(ctx context.Context, name string) (target, error) {
	for _, r := range slices.Backward(b.requests) {
		if name != "" && r.id == name || strings.EqualFold(name, "last") {
			return target{request: r}, nil
		}
	}
	r, re, err := b.Resolve(ctx, name)
	return target{ref: r.Thread.Ref, re: re}, err
}

// targetAfter reads a name as it stood after the batch's first n requests, so that
// a message can cancel a request and then make the one that replaces it.
func (b *batch) targetAfter(ctx context.Context, n int, name string) (target, error) {
	earlier := *b
	earlier.requests = b.requests[:n]
	found, err := earlier.target(ctx, name)
	if mess.CodeOf(err) == mess.NotFound && !strings.EqualFold(name, "last") {
		return b.target(ctx, name)
	}
	return found, err
}

// dependency reads "last" as the request before the one that needs it.
func (b *batch) dependency(ctx context.Context, of int, name string) (target, error) {
	if !strings.EqualFold(name, "last") {
		return b.target(ctx, name)
	}
	return b.targetAfter(ctx, of, name)
}

// implied finds the thread of an update that names none: an answer can only be
// for the one thread that is waiting for it.
func (b *batch) implied(ctx context.Context, items []mess.Item) (target, error) {
	if (mess.Message{Items: items}).Has(mess.AnswerKind, mess.ReplyKind) {
		waiting, _, err := b.Store.List(ctx, b.Name, store.Query{
			Set: store.Open, Requestor: b.Caller.Actor.ID, Statuses: []mess.Status{mess.NeedsInput, mess.NeedsConfirmation}, Limit: 2,
		})
		if err != nil {
			return target{}, err
		}
		if len(waiting) == 1 {
			return target{ref: waiting[0].Thread.Ref}, nil
		}
	}
	return target{}, mess.Refuse(mess.Invalid, "Missing re: field. Say which thread this is about, as in re: %s, or re: last", mess.NewRef(mess.Day(b.now), 1))
}

// findCycle returns the ids along a cycle of dependencies. Stored threads cannot
// need new ones, so a cycle lies within the batch.
func findCycle(requests []*request) []string {
	sound := map[*request]bool{}
	var visit func(r *request, path []*request) []string
	visit = func(r *request, path []*request) []string {
		if r == nil || sound[r] {
			return nil
		}
		if start := slices.Index(path, r); start >= 0 {
			var ids []string
			for _, step := range append(path[start:], r) {
				ids = append(ids, cmp.Or(step.id, "(no id)"))
			}
			return ids
		}
		for _, needed := range r.needs {
			if cycle := visit(needed.request, append(slices.Clip(path), r)); cycle != nil {
				return cycle
			}
		}
		sound[r] = true
		return nil
	}
	for _, r := range requests {
		if cycle := visit(r, nil); cycle != nil {
			return cycle
		}
	}
	return nil
}
