package relay_test

import (
	"fmt"
	"strings"

	"messrelay/channels"
	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/auth"
	"messrelay/relay/deliveries"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// limited gives the rig's tokens their rates and one wait each, and starts it.
func (r *rig) limited(writes, reads int) *rig {
	r.tenant.Limits.WritesPerMinute, r.tenant.Limits.ReadsPerMinute, r.tenant.Limits.Waits = writes, reads, 1
	return r.start()
}

func (r *rig) as(name string, role mess.Role, connection string) *relay.Session {
	return r.relay.As(auth.Principal{Tenant: "home", Actor: mess.Actor{ID: name}, Role: role, Connection: connection, Door: "api"})
}

func (r *rig) agent() *relay.Session { return r.as("claude", mess.AgentRole, "window-1") }

func (r *rig) person(name string) *relay.Session { return r.as(name, mess.ExecutorRole, "") }

func (r *rig) owner() *relay.Session { return r.as("sam", mess.AdminRole, "") }

func (r *rig) issue(g auth.TokenSpec) (*relay.Session, auth.Issued) {
	r.t.Helper()
	issued, err := ops.CreateToken.Call(r.ctx, r.owner(), g)
	r.must(err)
	caller, err := r.relay.Auth.Authenticate(r.ctx, auth.Credentials{Token: secret.New(issued.Secret), Door: "api"})
	r.must(err)
	return r.relay.As(caller), issued
}

func (r *rig) send(text string) []requests.Sent {
	r.t.Helper()
	receipt, err := ops.Send.Call(r.ctx, r.agent(), requests.Sending{Text: text})
	r.must(err)
	return receipt.Threads
}

func (r *rig) sendAs(s *relay.Session, format string, args ...any) error {
	_, err := ops.Send.Call(r.ctx, s, requests.Sending{Text: fmt.Sprintf(format, args...)})
	return err
}

// ask makes a request of these fields, and returns its ref.
func (r *rig) ask(fields string) string {
	r.t.Helper()
	return string(r.send("- request: {" + fields + "}")[0].Thread.Ref)
}

func (r *rig) askAs(s *relay.Session, fields string) string {
	r.t.Helper()
	receipt, err := ops.Send.Call(r.ctx, s, requests.Sending{Text: "- request: {" + fields + "}"})
	r.must(err)
	return string(receipt.Threads[0].Thread.Ref)
}

func (r *rig) act(name, ref string, a channels.Action, text string) {
	r.t.Helper()
	_, err := ops.Act.Call(r.ctx, r.person(name), requests.Action{Ref: ref, Action: a, Text: text})
	r.must(err)
}

func (r *rig) view(ref string) requests.View {
	r.t.Helper()
	v, err := ops.Get.Call(r.ctx, r.agent(), requests.Lookup{Ref: ref})
	r.must(err)
	return v
}

func (r *rig) status(ref string) mess.Status { return r.view(ref).Thread.Status }

// said joins all that was said in a thread.
func (r *rig) said(ref string) string {
	var words []string
	for _, m := range r.view(ref).Thread.Messages {
		words = append(words, mess.Words(m.Content()))
	}
	return strings.Join(words, "\n")
}

func (r *rig) listed(q requests.Query) int {
	r.t.Helper()
	page, err := ops.List.Call(r.ctx, r.agent(), q)
	r.must(err)
	return len(page.Threads)
}

func (r *rig) dispatch(ref string) deliveries.Dispatch {
	r.t.Helper()
	report, err := ops.Dispatches.Call(r.ctx, r.agent(), deliveries.Lookup{Ref: ref})
	r.must(err)
	return report.Threads[0]
}
