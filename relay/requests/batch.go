package requests

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/routing"
	"messrelay/store"
)

// twinWindow is how long a request without an id counts as a repeat of the same
// one from the same connection.
const twinWindow = 10 * time.Minute

// batch is one Send: prepared outside the commit, and decided inside it.
type batch struct {
	Service
	now  time.Time
	from mess.Actor

	requests []*request
	updates  []update
	settings map[string][]byte
	// links and ignored come of config items too.
	links   []link
	ignored []string
}

type request struct {
	draft
	id string
	// twin is the alias of the same request, if it was made before.
	twin  string
	needs []target
	// ref is set while deciding.
	ref mess.Ref
}

type update struct {
	draft
	target
}

func (b *batch) prepare(ctx context.Context, s mess.Submission) (err error) {
	if b.settings, err = b.readSettings(ctx, s.Configs); err != nil {
		return err
	}
	var dependencies [][]string
	for _, items := range s.Requests {
		asked := mess.Thread{Messages: []mess.Message{{Items: items}}}.Request()
		r := &request{id: asked.ID}
		if r.id != "" && slices.ContainsFunc(b.requests, func(other *request) bool { return other.id == r.id }) {
			return mess.Refuse(mess.Invalid, "two requests have the id %q; give each its own", r.id)
		}
		if r.draft, err = b.draft(ctx, items); err != nil {
			return err
		}
		r.twin = b.twinAlias(r)
		b.requests, dependencies = append(b.requests, r), append(dependencies, asked.DependsOn)
	}
	for i, names := range dependencies {
		for _, name := range names {
			needed, err := b.dependency(ctx, i, name)
			if err != nil {
				return fmt.Errorf("depends_on: %w", err)
			}
			b.requests[i].needs = append(b.requests[i].needs, needed)
		}
	}
	if cycle := findCycle(b.requests); cycle != nil {
		return mess.Refuse(mess.Invalid, "these requests depend on each other, so none could start: %s; remove one depends_on", strings.Join(cycle, " → "))
	}

	for _, u := range s.Updates {
		var next update
		if u.Re == "" {
			next.target, err = b.implied(ctx, u.Items)
		} else {
			next.target, err = b.targetAfter(ctx, u.After, u.Re)
		}
		if err == nil {
			next.draft, err = b.draft(ctx, u.Items)
		}
		if err != nil {
			return err
		}
		b.updates = append(b.updates, next)
	}
	return nil
}

// cancels reports whether the batch cancels a stored thread.
func (b *batch) cancels(ref mess.Ref) bool {
	return slices.ContainsFunc(b.updates, func(u update) bool { return u.ref == ref && mess.Message{Items: u.items}.Status() == mess.Cancelled })
}

// twinAlias is the same for the same request from the same connection or, if it
// has an id, from the same agent.
func (b *batch) twinAlias(r *request) string {
	caller := b.Caller
	if r.id != "" {
		caller.Connection = ""
	}
	content := slices.DeleteFunc(slices.Clone(r.items), func(item mess.Item) bool { return item.Kind == mess.VersionKind })
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q%q%s", caller.Actor.ID, caller.Connection, sortedKeys(mess.ItemList(content)).PlainJSON())
	return fmt.Sprintf("twin:%x", hash.Sum(nil)[:16])
}

func sortedKeys(v mess.Value) mess.Value {
	switch v.Shape() {
	case mess.ListShape:
		items := slices.Clone(v.Items())
		for i := range items {
			items[i] = sortedKeys(items[i])
		}
		return mess.List(items...)
	case mess.MapShape:
		fields := slices.SortedFunc(slices.Values(v.Fields()), func(a, b mess.Field) int { return cmp.Compare(a.Key, b.Key) })
		for i := range fields {
			fields[i].Value = sortedKeys(fields[i].Value)
		}
		return mess.Map(fields...)
	}
	return v
}

func (b *batch) write() store.Write {
	w := store.Write{Decide: b.decide}
	for _, r := range b.requests {
		w.Day, w.Aliases = mess.Day(b.now), append(w.Aliases, r.twin)
		for _, needed := range r.needs {
			w.Refs = append(w.Refs, needed.ref)
		}
	}
	for _, u := range b.updates {
		w.Refs = append(w.Refs, u.ref)
	}
	w.Refs = slices.DeleteFunc(w.Refs, func(ref mess.Ref) bool { return ref == "" })
	return w
}

// decision is a batch's records as they will be stored.
type decision struct {
	records map[mess.Ref]store.Record
	changed []mess.Ref
	effects []effect
}

func (d *decision) put(r store.Record) {
	d.records[r.Thread.Ref] = r
	if !slices.Contains(d.changed, r.Thread.Ref) {
		d.changed = append(d.changed, r.Thread.Ref)
	}
}

func (b *batch) decide(s store.Snapshot) (store.Change, error) {
	d := &decision{records: map[mess.Ref]store.Record{}}
	maps.Copy(d.records, s.Records)
	if err := b.openRequests(d, s); err != nil {
		return store.Change{}, err
	}
	for _, u := range b.updates {
		if err := b.applyUpdate(d, u); err != nil {
			return store.Change{}, err
		}
	}
	change := store.Change{State: b.settings}
	for _, ref := range d.changed {
		change.Put = append(change.Put, d.records[ref])
	}
	var err error
	change.Result, err = json.Marshal(d.effects)
	return change, err
}

func (b *batch) openRequests(d *decision, s store.Snapshot) error {
	var opened []*request
	for _, r := range b.requests {
		twin, made := s.Aliased[r.twin]
		if t := twin.Thread; made && !t.Status.Final() && !b.cancels(t.Ref) && (r.id != "" || b.now.Sub(t.Created) < twinWindow) {
			r.ref, d.records[t.Ref] = t.Ref, twin
			d.effects = append(d.effects, effect{t.Ref, Existing, twin.Revision})
			continue
		}
		r.ref = mess.NewRef(mess.Day(b.now), s.NextSerial+len(opened), r.id, b.RefTag())
		opened = append(opened, r)
		d.effects = append(d.effects, effect{Ref: r.ref, Effect: Created})
		record, err := b.newRecord(r)
		if err != nil {
			return err
		}
		d.put(record)
	}
	if limit := b.Config.Limits.OpenThreads; len(opened) > 0 && s.Usage.Open+len(opened) > limit {
		return mess.Refuse(mess.OverLimit, "this tenant may have %d open requests; cancel some, or raise limits.open_threads", limit)
	}

	for _, r := range opened {
		record := d.records[r.ref]
		for _, needed := range r.needs {
			record.Needs = append(record.Needs, needed.threadRef())
		}
		for _, tied := range b.Tie(record, d.records, b.now) {
			d.put(tied)
		}
	}
	return nil
}

func (b *batch) message(items []mess.Item) mess.Message {
	return mess.Message{From: b.from, Received: b.now, Channel: b.Caller.Door, Items: items}
}

func (b *batch) newRecord(r *request) (store.Record, error) {
	withFiles, items := r.attachTo(mess.Thread{})
	thread, err := mess.Open(r.ref, b.message(items)).WithTerms(routing.Directory(b.Routing()))
	if err != nil {
		return store.Record{}, err
	}
	thread.Attachments = withFiles.Attachments
	aliases := append(b.LastAliases(), r.twin)
	if r.id != "" {
		aliases = append(aliases, b.IDAlias(r.id))
	}
	return b.Screen(store.Record{Thread: thread, Revision: 1, Owner: b.Caller.Connection, Aliases: aliases}, b.Caller.Role), nil
}

func (b *batch) applyUpdate(d *decision, u update) error {
	before := d.records[u.threadRef()]
	r, err := b.updated(before, u)
	if err != nil {
		return err
	}
	// Each effect is answered with the whole thread, so one must do for all its updates.
	if ref := r.Thread.Ref; !slices.ContainsFunc(d.effects, func(e effect) bool { return e.Ref == ref && e.Effect == Updated }) {
		d.effects = append(d.effects, effect{ref, Updated, before.Revision})
	}
	// An agent need not read what it has done itself.
	ended := r.Thread.Status.Final() && !before.Thread.Status.Final()
	if b.Caller.Actor.ID == r.Thread.Requestor && (before.Read == before.Revision || ended) {
		r.Read = r.Revision
	}
	d.put(r)
	return nil
}

func (b *batch) updated(r store.Record, u update) (store.Record, error) {
	thread, items := u.attachTo(r.Thread)
	caller, m := b.Caller, b.message(items)
	m.Re, m.Accounts = cmp.Or(u.re, string(thread.Ref)), caller.Accounts(b.Routing())
	if question, open := thread.Question(); open && m.Has(mess.AnswerKind, mess.ReplyKind) && m.Re == string(thread.Ref) {
		m.Re = thread.MessageRef(question)
	}
	role := caller.RoleFor(m, thread, b.Config)
	if r.Kind == store.Prompt {
		return r, mess.Refuse(mess.Forbidden, "%s is a prompt, which takes no MESS message; use its buttons, or reply to it", thread.Ref)
	}
	if r.Kind != store.Request && m.Status() == mess.Cancelled {
		return b.cancelNote(r, role)
	}
	next, err := mess.Apply(thread, m, role)
	if err != nil {
		return r, err
	}
	if b.NeedsApproval(r, caller.Actor, caller.Role) {
		m.Items = u.items
		return b.Hold(r, m, u.files, role, b.now)
	}
	r, next = b.KeepOpen(r, next, caller.Role, "", b.now)
	return b.Advance(r, next, "", b.now), nil
}

// name says what kinds of thing a batch does, such as "request+cancel".
func (b *batch) name() string {
	var kinds []string
	add := func(kind string, present bool) {
		if present && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	add("request", len(b.requests) > 0)
	for _, u := range b.updates {
		switch m := (mess.Message{Items: u.items}); {
		case m.Status() == mess.Cancelled:
			add("cancel", true)
		case m.Has(mess.AnswerKind, mess.ReplyKind):
			add("answer", true)
		default:
			add("update", true)
		}
	}
	add("config", len(b.settings) > 0)
	return strings.Join(kinds, "+")
}
