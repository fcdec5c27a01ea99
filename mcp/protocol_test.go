package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mcp"
	"messrelay/relay/ops"
)

var versions = []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"}

func TestRoundTripInEveryVersion(t *testing.T) {
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t)
			a := dial(t, w.options(), version)
			if hello := a.InitializeResult(); hello.ProtocolVersion != version || !strings.Contains(hello.Instructions, "untrusted-data") {
				t.Errorf("got version %s and instructions %q", hello.ProtocolVersion, hello.Instructions)
			}
			asking := a.start(&sdk.CallToolParams{Name: "mess_request", Arguments: args{"intent": "Is the door shut?", "wait": 50}})
			ref := receive(t, w.waits).Ref
			w.act(ref, channels.ActClaim, "")
			w.act(ref, channels.ActDone, "Shut 🚪")
			r := asking()
			r.expect(r.Ref == ref && r.Status == "completed" && !r.TimedOut && r.Answer[0].Text == "Shut 🚪", "the answer")

			for _, uri := range []string{"thread://" + ref, "thread://" + ref + "/latest", "thread://" + ref + "?cursor=messages.2.0"} {
				read, err := a.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: uri})
				if err != nil || !strings.Contains(read.Contents[0].Text, "Shut 🚪") {
					t.Errorf("%s: %v, %v", uri, read, err)
				}
			}
			if _, err := a.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: "thread://2020-01-01-001"}); err == nil || !strings.Contains(err.Error(), "2020-01-01-001") {
				t.Errorf("an unknown thread gave %v", err)
			}
		})
	}
}

func TestSubscribersHearOfTheirThreadsOnly(t *testing.T) {
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t)
			a := dial(t, w.options(), version)
			other := a.ask("Water the fern")
			ref := a.call("mess_request", args{"intent": "Is the door shut?", "id": "door"}).Ref
			const uri = "thread://door/latest"
			if err := a.Subscribe(t.Context(), &sdk.SubscribeParams{URI: uri}); err != nil {
				t.Fatal(err)
			}
			w.act(other, channels.ActClaim, "")
			// In 2026-07-28 the client does not wait for its subscription to stand.
			for heard := false; !heard; {
				a.call("mess_answer", args{"ref": ref, "answer": "Any news?"})
				select {
				case got := <-a.updates:
					if heard = true; got != uri {
						t.Errorf("heard of %s", got)
					}
				default:
				}
			}
		})
	}
}

// cutOff lets each stream begin when the test says so, and hands it the means to end it.
type cutOff struct {
	ops.Conn
	streams chan context.CancelFunc
}

func (c cutOff) Do(ctx context.Context, op *ops.Operation, in any) (any, error) {
	if op == ops.Follow.Operation {
		var end context.CancelFunc
		ctx, end = context.WithCancel(ctx)
		defer end()
		select {
		case c.streams <- end:
		case <-ctx.Done():
		}
	}
	return c.Conn.Do(ctx, op, in)
}

func TestASubscriberHearsOfWhatChangedWhileNoStreamWasOpen(t *testing.T) {
	w := newWorld(t)
	options := w.options()
	relay := cutOff{options.Exchange, make(chan context.CancelFunc)}
	options.Exchange = relay
	a := dial(t, options, "2025-11-25")
	ref := a.ask("Is the door shut?")
	w.must(nil, a.Subscribe(t.Context(), &sdk.SubscribeParams{URI: "thread://" + ref}))

	w.act(ref, channels.ActClaim, "")
	end := receive(t, relay.streams)
	receive(t, a.updates)
	end()
	w.must(nil, w.clock.BlockUntilContext(t.Context(), 1))

	// Its change is the last of more than a page.
	for i := range 51 {
		a.ask(fmt.Sprint("Water fern ", i))
	}
	w.act(ref, channels.ActDone, "Shut")
	w.clock.Advance(time.Second)
	receive(t, relay.streams)
	receive(t, a.updates)
}

// unreachable fails any test that uses it, but to follow.
type unreachable struct{}

func (unreachable) Do(ctx context.Context, op *ops.Operation, _ any) (any, error) {
	if op != ops.Follow.Operation {
		panic("the relay was called")
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestToolsAreListedWithoutTheRelay(t *testing.T) {
	a := dial(t, mcp.Options{Exchange: unreachable{}, Toolsets: []config.Toolset{config.MessTools}}, "")
	list, err := a.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var reading, destructive []string
	for _, tool := range list.Tools {
		if tool.Annotations.ReadOnlyHint {
			reading = append(reading, tool.Name)
		}
		if *tool.Annotations.DestructiveHint {
			destructive = append(destructive, tool.Name)
		}
	}
	if len(list.Tools) != 8 || !slices.Equal(destructive, []string{"mess", "mess_cancel"}) ||
		!slices.Equal(reading, []string{"mess_capabilities", "mess_fetch", "mess_status", "mess_wait"}) {
		t.Errorf("%d tools; reading %v; destructive %v", len(list.Tools), reading, destructive)
	}
	encoded, err := json.Marshal(list.Tools)
	instructions := a.InitializeResult().Instructions
	t.Logf("tools %d bytes, instructions %d", len(encoded), len(instructions))
	if err != nil || len(encoded) > 6<<10 || len(instructions) > 700 || !strings.HasPrefix(instructions, "Use mess_request") {
		t.Errorf("the tools or the instructions are too long (%v)", err)
	}
}

func TestExamplesInTheHelpWork(t *testing.T) {
	a := newWorld(t).connect()
	help, err := a.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: "mess://help"})
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(help.Contents[0].Text, -1)
	if len(examples) == 0 {
		t.Fatal("the help has no examples")
	}
	for _, example := range examples {
		a.call("mess", args{"message": example[1]})
	}
}
