package intake

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/peer"
	"messrelay/store"
)

// task is what only the replica that does a tenant's work can do for an event, as it needs
// that one's queues. In and Out must survive JSON. A task may be run twice, and starts no other.
type task[In, Out any] struct {
	name string
	run  func(*destination, context.Context, In) (Out, error)
}

// none is the In or Out of a task that has none.
type none struct{}

// tasks holds each by its name, to be run for another replica.
var tasks = map[string]func(*Router, context.Context, peer.Task) (any, error){}

func newTask[In, Out any](name string, run func(*destination, context.Context, In) (Out, error)) task[In, Out] {
	t := task[In, Out]{name, run}
	tasks[name] = func(s *Router, ctx context.Context, asked peer.Task) (any, error) {
		var in In
		if err := json.Unmarshal(asked.In, &in); err != nil {
			return nil, err
		}
		intake, d := s.current(asked.Tenant, asked.Destination)
		return t.here(ctx, intake, d, in)
	}
	return t
}

// newCommand is newTask for one that returns only an error.
func newCommand[In any](name string, run func(*destination, context.Context, In) error) task[In, none] {
	return newTask(name, func(d *destination, ctx context.Context, in In) (none, error) { return none{}, run(d, ctx, in) })
}

var errNobody = mess.Refuse(mess.Unavailable, "no replica does this tenant's work just now; try again in a moment")

const (
	// handoverTimeout outlasts the takeover from a replica that has died.
	handoverTimeout = 30 * time.Second
	handoverPause   = 50 * time.Millisecond
)

// do runs the task wherever a destination's work is done, and waits while its tenant is being
// restarted or handed over. If the destination has gone, Out is zero.
func (t task[In, Out]) do(ctx context.Context, at *destination, in In) (out Out, err error) {
	waiting, cancel := context.WithTimeout(ctx, handoverTimeout)
	defer cancel()
	for {
		if intake, d := at.router.current(at.planner.Name, at.at.Name); d != nil && d.planner.Standby() {
			out, err = t.there(waiting, d, in)
		} else {
			out, err = t.here(ctx, intake, d, in)
		}
		if !errors.Is(err, errNobody) {
			return out, err
		}
		select {
		case <-time.After(handoverPause):
		case <-waiting.Done():
			return out, err
		}
	}
}

// send is do for a task that returns only an error.
func (t task[In, Out]) send(ctx context.Context, at *destination, in In) error {
	_, err := t.do(ctx, at, in)
	return err
}

func (t task[In, Out]) here(ctx context.Context, intake *Intake, d *destination, in In) (out Out, err error) {
	if d == nil {
		return out, nil
	}
	if d.planner.Standby() || !intake.wake() {
		return out, errNobody
	}
	intake.tasks.RLock()
	defer intake.tasks.RUnlock()
	if d.ctx.Err() != nil {
		return out, errNobody
	}
	if out, err = t.run(d, ctx, in); err != nil && d.planner.LeaseContext().Err() != nil {
		err = errNobody
	}
	return out, err
}

func (t task[In, Out]) there(ctx context.Context, d *destination, in In) (out Out, _ error) {
	data, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	asked := peer.Task{Tenant: d.planner.Name, Destination: d.at.Name, Name: t.name, In: data}
	switch result := peer.Ask(ctx, d.planner.Cluster, peer.TenantLease(d.planner.Name), peer.Question{Task: &asked}).Task; {
	case result.Error != "":
		return out, errors.New(result.Error)
	case result.Out == nil:
		return out, errNobody
	default:
		err = json.Unmarshal(result.Out, &out)
		return out, err
	}
}

// Run runs a task for the replica that has received its event.
func (s *Router) Run(ctx context.Context, asked peer.Task) (result peer.Result) {
	run := tasks[asked.Name]
	if run == nil {
		return peer.Result{Error: "this replica's version has no task " + asked.Name}
	}
	out, err := run(s, ctx, asked)
	if err == nil {
		result.Out, err = json.Marshal(out)
	}
	if err != nil && !errors.Is(err, errNobody) {
		result.Error = err.Error()
	}
	return result
}

// about is an event and the record that it has been found to be about.
type about[Event any] struct {
	Event Event
	Ref   mess.Ref
	// record does not travel, so another replica reads it again.
	record *store.Record
}

func on[Event any](r store.Record, e Event) about[Event] { return about[Event]{e, r.Thread.Ref, &r} }

func (a about[Event]) read(ctx context.Context, d *destination) (store.Record, error) {
	if a.record != nil {
		return *a.record, nil
	}
	return d.planner.Store.Get(ctx, d.planner.Name, a.Ref)
}
