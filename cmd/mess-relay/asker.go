package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"messrelay/config"
	"messrelay/internal/launch"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// asker is the command line's asking side. It is an agent of its own, so that
// the person at this machine can answer it like any other.
type asker struct {
	agent, owner *launch.Exchange
}

func askerEnvironment(cmd *cobra.Command) config.Env {
	env := environment(cmd)
	// With the default name of MCP clients, their waits would pick up these requests.
	return env.With("MESS_AGENT_ID", cmp.Or(env("MESS_AGENT_ID"), "cli"))
}

func openAsker(cmd *cobra.Command) (*asker, error) {
	agent, err := launch.New(launch.Options{Log: newLog(cmd.ErrOrStderr()), Env: askerEnvironment(cmd), Purpose: purpose(cmd)})
	if err != nil {
		return nil, err
	}
	owner, err := openExchange(cmd, launch.Options{Owner: true})
	return &asker{agent, owner}, err
}

func (a *asker) close() {
	a.agent.Close()
	a.owner.Close()
}

// steer sends an answer, a go-ahead or a cancel for a request. It sends as the agent, or
// as the owner if the request is another agent's.
func (a *asker) steer(ctx context.Context, ref string, item mess.Item) (requests.View, error) {
	// Without a target the relay would pick a thread itself.
	view, err := ops.Get.Call(ctx, a.agent, requests.Lookup{Ref: ref})
	if err != nil {
		return view, err
	}
	item.Body = item.Body.WithText("re", string(view.Thread.Ref))
	sent, err := sendItem(ctx, a.agent, item)
	if mess.CodeOf(err) == mess.Forbidden {
		sent, err = sendItem(ctx, a.owner, item)
	}
	return sent.View, err
}

func sendItem(ctx context.Context, exchange ops.Conn, item mess.Item) (requests.Sent, error) {
	receipt, err := ops.Send.Call(ctx, exchange, requests.Sending{Text: string(mess.ItemList([]mess.Item{item}).PlainJSON())})
	if err != nil {
		return requests.Sent{}, err
	}
	if len(receipt.Threads) == 0 {
		return requests.Sent{}, errors.New("the relay took the message but named no request: look for it with `mess-relay list`")
	}
	return receipt.Threads[0], nil
}
