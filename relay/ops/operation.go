// Package ops is the table of all that a principal can ask of the relay. Each row joins a
// service's method to the right that it needs and to its route. The relay's guard, the REST
// server, its client and that client's retries all work from the row.
//
// Tags on an input's fields say where they travel over REST, and what they are for:
//
//	path:"ref"    a segment of the route
//	query:"limit" a parameter. With query:"format=file", a bool that is set by that value
//	json:"text"   a key of the body, except in a GET
//	op:"text"     the whole body, as text
//	op:"content"  the whole body, as a stream
//	op:"key"      the idempotency key
//	op:"timeout"  how long the operation waits
//	op:"tenant"   the tenant in whose journal the operator's call goes
//	op:"ref"      the thread that a refusal is journalled for
package ops

import (
	"context"
	"io"
	"iter"
	"reflect"
	"slices"
	"time"

	"messrelay/relay/auth"
	"messrelay/relay/internal/call"
	"messrelay/store"
)

// Operation is a row of the table.
type Operation struct {
	Guard
	// Route is a method and a path. The path follows /api/v1/exchanges/{tenant} or, where the
	// operation needs auth.Operate, /api/v1. Without one, REST does not offer it as it is.
	Route, Summary string
	// Creates makes REST answer 201.
	Creates bool
	// NewInput returns a pointer to an input with its defaults, and NewOutput one to an output.
	NewInput, NewOutput func() any
	// Run takes and returns such pointers.
	Run func(ctx context.Context, c *call.Call, in any) (any, error)
	// Replay answers a repeat of an idempotency key from its first commit.
	Replay func(ctx context.Context, c *call.Call, in any, first store.Committed) (any, error)

	adjust func(in any, g *Guard)
}

// Guard is what the relay checks before an operation, and journals after it.
type Guard struct {
	// Name is the action in the journal.
	Name  string
	Needs auth.Right
	// KeyScope is the one under which the service stores the idempotency key.
	KeyScope string
	// Waits is the longest that it blocks.
	Waits time.Duration
	// NoCommit is set on a write that has no commit to journal its success with.
	NoCommit bool
	// WhileSuspended is set on what a suspended tenant's admin may still do.
	WhileSuspended bool
}

// GuardFor returns the guard of one input.
func (o *Operation) GuardFor(in any) Guard {
	g := o.Guard
	if g.Waits = *PartsOf(in).Timeout; o.adjust != nil {
		o.adjust(in, &g)
	}
	return g
}

var table []*Operation

// All returns the table.
func All() []*Operation { return slices.Clone(table) }

// Conn carries out operations for one principal: in this process, or over REST. in and the
// output are pointers. An error that the caller can mend is, or wraps, a *mess.Refusal.
type Conn interface {
	Do(ctx context.Context, op *Operation, in any) (any, error)
}

// service is a type that has nothing but the call.
type service interface{ ~struct{ *call.Call } }

// Op is an Operation with its types: a method of the service S.
type Op[S service, In, Out any] struct{ *Operation }

// Call carries the operation out.
func (o Op[S, In, Out]) Call(ctx context.Context, conn Conn, in In) (out Out, err error) {
	result, err := conn.Do(ctx, o.Operation, &in)
	if given, ok := result.(*Out); ok {
		out = *given
	}
	return out, err
}

func row[S service, In, Out any](name string, needs auth.Right, route, summary string, method func(S, context.Context, In) (Out, error)) Op[S, In, Out] {
	o := &Operation{
		Guard: Guard{Name: name, Needs: needs, KeyScope: name}, Route: route, Summary: summary,
		NewInput:  func() any { return new(In) },
		NewOutput: func() any { return new(Out) },
		Run: func(ctx context.Context, c *call.Call, in any) (any, error) {
			out, err := method(S{c}, ctx, *in.(*In))
			return &out, err
		},
	}
	table = append(table, o)
	return Op[S, In, Out]{o}
}

// replay is needed where the input has a key.
func (o Op[S, In, Out]) replay(method func(S, context.Context, In, store.Committed) (Out, error)) Op[S, In, Out] {
	o.Replay = func(ctx context.Context, c *call.Call, in any, first store.Committed) (any, error) {
		out, err := method(S{c}, ctx, *in.(*In), first)
		return &out, err
	}
	return o
}

// guard lets the guard depend on the input.
func (o Op[S, In, Out]) guard(adjust func(In, *Guard)) Op[S, In, Out] {
	o.adjust = func(in any, g *Guard) { adjust(*in.(*In), g) }
	return o
}

// defaults are what a REST call gets for the fields that it leaves out.
func (o Op[S, In, Out]) defaults(in In) Op[S, In, Out] {
	o.NewInput = func() any { return new(in) }
	return o
}

func (o Op[S, In, Out]) creates() Op[S, In, Out] {
	o.Creates = true
	return o
}

func (o Op[S, In, Out]) noCommit() Op[S, In, Out] {
	o.NoCommit = true
	return o
}

func (o Op[S, In, Out]) whileSuspended() Op[S, In, Out] {
	o.WhileSuspended = true
	return o
}

// Parts points to the fields of an input that have an op tag. For one that the input lacks,
// it points to a zero value.
type Parts struct {
	Ref, Key, Tenant *string
	Timeout          *time.Duration
	Content          *io.Reader
}

// PartsOf takes a pointer to an input.
func PartsOf(in any) Parts {
	return Parts{part[string](in, "ref"), part[string](in, "key"), part[string](in, "tenant"), part[time.Duration](in, "timeout"), part[io.Reader](in, "content")}
}

func part[T any](in any, name string) *T {
	for tag, field := range Tagged(in, "op") {
		if tag == name {
			return field.(*T)
		}
	}
	return new(T)
}

// Tagged yields the value of a tag, and a pointer, for each of an input's fields that has it.
func Tagged(in any, key string) iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		v := reflect.ValueOf(in).Elem()
		if v.Kind() != reflect.Struct {
			return
		}
		for field, value := range v.Fields() {
			if tag := field.Tag.Get(key); tag != "" && tag != "-" && !yield(tag, value.Addr().Interface()) {
				return
			}
		}
	}
}
