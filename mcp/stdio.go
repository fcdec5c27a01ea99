package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// partingTime is how long calls other than waits may go on once the input has ended.
const partingTime = 5 * time.Second

// Serve speaks MCP on in and out, a message to a line, until in or ctx ends. It
// fails only if reading or writing does. A blocked read or write may outlast it.
//
// The loop is our own because mcp-go's has five workers, which five waits would
// block, reads lines of any length, and replies to cancelled calls.
func Serve(ctx context.Context, in io.Reader, out io.Writer, o Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	life, hangUp := context.WithCancel(ctx)
	defer hangUp()

	c := newConnection(life, o)
	c.pusher.to = newSession()
	s := &stdio{
		server:  c.server(),
		log:     c.Log,
		life:    life,
		session: c.pusher.to,
		replies: make(chan wire.JSONRPCMessage),
		calls:   map[string]context.CancelCauseFunc{},
	}
	if err := s.server.RegisterSession(ctx, s.session); err != nil {
		return err
	}
	ctx = s.server.WithContext(ctx, s.session)

	read, written := make(chan error, 1), make(chan error, 1)
	go c.follow()
	c.awaitCheckIn()
	go func() { read <- s.read(ctx, in) }()
	go func() { written <- s.write(ctx, out) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-written:
		return err
	case err := <-read:
		if err != nil {
			return err
		}
	}

	hangUp()
	go func() {
		s.running.Wait()
		close(s.replies)
	}()
	select {
	case <-written: //nolint:errcheck // A client that has hung up need not read its last replies.
	case <-time.After(partingTime):
	case <-ctx.Done():
	}
	return nil
}

type stdio struct {
	server  *server.MCPServer
	log     *slog.Logger
	life    context.Context
	session *session
	replies chan wire.JSONRPCMessage
	running sync.WaitGroup

	mu    sync.Mutex
	calls map[string]context.CancelCauseFunc
}

func (s *stdio) read(ctx context.Context, in io.Reader) error {
	for lines := newLineReader(in); ctx.Err() == nil; {
		line, err := lines.next()
		if long, ok := errors.AsType[*longLineError](err); ok {
			s.reply(ctx, wire.NewJSONRPCError(long.id, wire.INVALID_REQUEST, long.Error(), nil))
			continue
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("read from the MCP client: %w", err)
		}
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) > 0 {
			finish := s.beginLine(ctx, line)
			s.running.Go(func() { s.reply(ctx, finish()) })
			// The next read blocks this thread. Waking another for the call takes longer than the call.
			runtime.Gosched()
		}
	}
	return nil
}

// pending finishes a message and returns its reply, or nil if it gets none.
type pending func() wire.JSONRPCMessage

// beginLine takes one message, or a batch as protocol 2025-03-26 allows.
func (s *stdio) beginLine(ctx context.Context, line []byte) pending {
	var batch []json.RawMessage
	if line[0] != '[' || json.Unmarshal(line, &batch) != nil || len(batch) == 0 {
		return s.begin(ctx, line)
	}
	replies := make([]wire.JSONRPCMessage, len(batch))
	var all sync.WaitGroup
	for i, message := range batch {
		finish := s.begin(ctx, message)
		all.Go(func() { replies[i] = finish() })
	}
	return func() wire.JSONRPCMessage {
		all.Wait()
		if replies = slices.DeleteFunc(replies, func(r wire.JSONRPCMessage) bool { return r == nil }); len(replies) > 0 {
			return replies
		}
		return nil
	}
}

var errCancelled = errors.New("cancelled by the client")

// begin does what must happen in the order of arrival, so that a cancellation
// always finds its call.
func (s *stdio) begin(ctx context.Context, message []byte) pending {
	var head struct {
		ID     wire.RequestId `json:"id"`
		Method wire.MCPMethod `json:"method"`
		Params struct {
			RequestID wire.RequestId `json:"requestId"`
		} `json:"params"`
		Result wire.ListRootsResult `json:"result"`
	}
	_ = json.Unmarshal(message, &head) // The server says what is wrong with it.
	if head.Method == "" && s.session.settle(head.ID, head.Result) {
		return func() wire.JSONRPCMessage { return nil }
	}
	if head.ID.IsNil() || head.Method == wire.MethodInitialize {
		if head.Method == wire.MethodNotificationCancelled {
			s.cancel(head.Params.RequestID)
		}
		reply := s.handle(ctx, head.ID, message)
		return func() wire.JSONRPCMessage { return reply }
	}

	ctx, end, fresh := s.track(ctx, head.ID)
	return func() wire.JSONRPCMessage {
		if !fresh {
			return wire.NewJSONRPCError(head.ID, wire.INVALID_REQUEST, "a call with this id is still running; give each its own", nil)
		}
		defer end()
		if head.Method == wire.MethodSubscriptionsListen {
			defer context.AfterFunc(s.life, func() { s.cancel(head.ID) })()
		}
		reply := s.handle(ctx, head.ID, message)
		if errors.Is(context.Cause(ctx), errCancelled) {
			return nil
		}
		return reply
	}
}

func (s *stdio) track(ctx context.Context, id wire.RequestId) (_ context.Context, end func(), fresh bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls[id.String()] != nil {
		return ctx, nil, false
	}
	ctx, cancel := context.WithCancelCause(ctx)
	s.calls[id.String()] = cancel
	return ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.calls, id.String())
		cancel(nil)
	}, true
}

func (s *stdio) cancel(id wire.RequestId) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.calls[id.String()]; cancel != nil {
		cancel(errCancelled)
	}
}

const ownBug = "mess-relay met a bug of its own; its log has the details"

func (s *stdio) handle(ctx context.Context, id wire.RequestId, message []byte) (reply wire.JSONRPCMessage) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("an MCP call panicked", "cause", cause, "stack", string(debug.Stack()))
			reply = wire.NewJSONRPCError(id, wire.INTERNAL_ERROR, ownBug, nil)
		}
	}()
	return s.server.HandleMessage(ctx, message)
}

func (s *stdio) reply(ctx context.Context, message wire.JSONRPCMessage) {
	if message == nil {
		return
	}
	select {
	case s.replies <- message:
	case <-ctx.Done():
	}
}

func (s *stdio) write(ctx context.Context, out io.Writer) error {
	lines := json.NewEncoder(withRootsParams{out})
	lines.SetEscapeHTML(false)
	for {
		var messages []wire.JSONRPCMessage
		select {
		case <-ctx.Done():
			return nil
		case notification := <-s.session.notifications:
			messages = append(messages, notification)
		case request := <-s.session.requests:
			messages = append(messages, request)
		case reply, open := <-s.replies:
			if !open {
				return nil
			}
			// A call's progress must not arrive after its result.
			for range len(s.session.notifications) {
				messages = append(messages, <-s.session.notifications)
			}
			messages = append(messages, reply)
		}
		for _, message := range messages {
			if err := lines.Encode(message); err != nil {
				return fmt.Errorf("write to the MCP client: %w", err)
			}
		}
	}
}
