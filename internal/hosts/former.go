package hosts

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"messrelay/config"
	"messrelay/internal/drivers"
	"messrelay/internal/launch"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// formerAgent is what every host asked as before it had a name of its own.
const formerAgent = config.DefaultAgentID

// chooseAgentName gives a server without a name of its own the host's, unless approval rules, routes or
// mail may go by the shared one. It returns what the user must know of that.
func (h *Host) chooseAgentName(want *server, present server, env config.Env) (steps []string) {
	if cmp.Or(want.Env["MESS_AGENT_ID"], formerAgent) != formerAgent {
		return nil
	}
	want.Env["MESS_AGENT_ID"] = h.Agent
	env = h.environment(env, *want)
	client, err := config.LoadClient(env)
	if err != nil || client.URL != "" { // A token has a name of its own.
		return nil
	}
	// The text is searched, as the config may need variables that only the daemon has.
	rules, _ := os.ReadFile(cmp.Or(config.Normalize(drivers.All, "MESS_CONFIG", env("MESS_CONFIG")), filepath.Join(client.Dir, "relay.yaml")))
	switch {
	case bytes.Contains(rules, []byte(formerAgent)), present.isRelay() && slices.Contains(client.Toolsets, config.MailTools):
		want.Env["MESS_AGENT_ID"] = formerAgent
		return []string{fmt.Sprintf("It asks as %s, since your config's rules or its mail go by that name. Once they need not, run this again with MESS_AGENT_ID=%s.", formerAgent, h.Agent)}
	case present.isRelay():
		return []string{fmt.Sprintf("It asked as %s, and now asks as %s. Change any approval rule or route that has the old name.", formerAgent, h.Agent)}
	}
	return nil
}

// WithFormerName lets a host that goes by its own name carry on the threads that it made under
// the shared one. as describes the connection but for its name. Any other client gets own back.
func WithFormerName(client config.Client, own ops.Conn, as launch.Options) (ops.Conn, error) {
	if h := Named(client.AgentID); h == nil || h.Agent != client.AgentID || client.URL != "" {
		return own, nil
	}
	as.Env = as.Env.With("MESS_AGENT_ID", formerAgent)
	former, err := launch.New(as)
	return twoNames{own, former, client.AgentID, as.Env}, err
}

type twoNames struct {
	own, former ops.Conn
	name        string
	env         config.Env
}

// mayBeHeld reports whether what the agent sends may need approval, which another name would evade.
func (t twoNames) mayBeHeld() bool {
	c, err := config.Load(drivers.All, t.env)
	for _, tenant := range c.Tenants {
		if slices.ContainsFunc(tenant.Approval.Hold, func(m config.Match) bool { return slices.Contains(m.Agents, t.name) }) {
			return true
		}
	}
	return err != nil
}

func (t twoNames) Do(ctx context.Context, op *ops.Operation, in any) (any, error) {
	if wait, ok := in.(*requests.Wait); ok && wait.Ref == "" {
		return t.waitForAny(ctx, *wait)
	}
	out, err := t.own.Do(ctx, op, in)
	view, _ := out.(*requests.View)
	code := mess.CodeOf(err)
	refused := (code == mess.Forbidden || code == mess.NotFound) && (op == ops.Send.Operation && !t.mayBeHeld() || *ops.PartsOf(in).Ref != "")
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
