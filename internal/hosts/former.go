package hosts

import (
	"context"

	"messrelay/config"
	"messrelay/internal/launch"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// formerAgent is what every host asked as before it had a name of its own.
const formerAgent = config.DefaultAgentID

// WithFormerName lets a host that goes by its own name carry on the threads that it made under
// the shared one. as describes the connection but for its name. Any other client gets own back.
func WithFormerName(client config.Client, own ops.Conn, as launch.Options) (ops.Conn, error) {
	if h := Named(client.AgentID); h == nil || h.Agent != client.AgentID || client.URL != "" {
		return own, nil
	}
	as.Env = as.Env.With("MESS_AGENT_ID", formerAgent)
	former, err := launch.New(as)
	return twoNames{own, former}, err
}

type twoNames struct{ own, former ops.Conn }

func (t twoNames) Do(ctx context.Context, op *ops.Operation, in any) (any, error) {
	if wait, ok := in.(*requests.Wait); ok && wait.Ref == "" {
		return t.waitForAny(ctx, *wait)
	}
	out, err := t.own.Do(ctx, op, in)
	view, _ := out.(*requests.View)
	code := mess.CodeOf(err)
	refused := (code == mess.Forbidden || code == mess.NotFound) && (op == ops.Send.Operation || *ops.PartsOf(in).Ref != "")
	// Only the name that made a thread can mark it as read.
	if refused || op == ops.Read.Operation && err == nil && view.Thread.Requestor == formerAgent {
		if out, err := t.former.Do(ctx, op, in); err == nil {
			return out, nil
		}
	}
	return out, err
}

// waitForAny ends on news under either name.
func (t twoNames) waitForAny(ctx context.Context, w requests.Wait) (*requests.Waited, error) {
	own, stop := context.WithCancel(ctx)
	defer stop()
	old := make(chan requests.Waited, 1)
	go func() {
		waited, _ := ops.Wait.Call(own, t.former, w) // The other wait reports a failure.
		if old <- waited; len(waited.Threads) > 0 {
			stop()
		}
	}()
	waited, err := ops.Wait.Call(own, t.own, w)
	if len(waited.Threads) == 0 && (err == nil || own.Err() != nil) {
		if news := <-old; len(news.Threads) > 0 {
			return &news, nil
		}
	}
	return &waited, err
}
