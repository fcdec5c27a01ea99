package ops

import (
	"context"
	"encoding/json"
	"time"

	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/auth"
	"messrelay/relay/deliveries"
	"messrelay/relay/devices"
	"messrelay/relay/internal/action"
	"messrelay/relay/internal/call"
	"messrelay/relay/mail"
	"messrelay/relay/notes"
	"messrelay/relay/prompts"
	"messrelay/relay/requests"
	"messrelay/store"
)

const (
	read       = auth.Read
	write      = auth.Write
	adminRead  = auth.Administer
	adminWrite = auth.Administer | auth.Write

	// defaultWait ends before the minute after which many clients drop a call.
	defaultWait = 50 * time.Second
)

// Requests.
var (
	Send      = row("send", write, "POST /messages", "Send a MESS message, as YAML or JSON", requests.Service.Send).replay(requests.Service.SendAgain)
	List      = row("list", read, "GET /threads", "List threads, newest first", requests.Service.List)
	Get       = row("get", read, "GET /threads/{ref}", "Get a thread", requests.Service.Get)
	Read      = row("get", read, "POST /threads/{ref}/read", "Get a thread and take it off the unread list", requests.Service.Read)
	Act       = row("act", write|auth.Act, "POST /threads/{ref}/actions", "Claim, answer or otherwise act as a person", requests.Service.Act).replay(requests.Service.Outcome).guard(guardAction)
	Open      = row("download", read, "GET /threads/{ref}/attachments/{name}", "Download an attachment", requests.Service.Open)
	CancelAll = row("cancel", write, "POST /cancel", "Cancel an agent's open requests and unsent notes", requests.Service.CancelAll)
	Upload    = row("upload", write, "POST /uploads", "Store a file for a later action", requests.Service.Upload).noCommit()
	Wait      = row("wait", read, "POST /wait", "Wait for a change", requests.Service.Wait).defaults(requests.Wait{Timeout: defaultWait})
	Follow    = row("follow", read, "GET /events", "Follow changes as server-sent events", requests.Service.Follow).guard(guardStream)
	Catalog   = row("catalog", read, "GET /catalog", "List capabilities and executors", requests.Service.Catalog)
	Inbox     = row("list", read, "", "", requests.Service.Inbox)
	See       = row("get", read, "", "", requests.Service.See)
)

// Notes and deliveries.
var (
	Notify      = row("note", write, "POST /notes", "Tell people something that is no task", notes.Service.Notify).replay(notes.Service.Sent)
	Undelivered = row("deliveries", read, "GET /deliveries", "List the cards that have not arrived", deliveries.Service.Dispatches)
	Dispatches  = row("deliveries", read, "GET /threads/{ref}/deliveries", "Say how far a thread's cards have got", deliveries.Service.Dispatches)
	Settle      = row("settle", write, "POST /threads/{ref}/deliveries", "Retry a failed card, or settle an uncertain one", deliveries.Service.Settle).replay(deliveries.Service.Settled).guard(guardSettlement)
)

// The prompts of coding agents.
var (
	Prompt       = row("prompt", write, "POST /prompts", "Put a coding agent's prompt to people, and wait for the decision", prompts.Service.Ask).defaults(prompts.Prompt{Timeout: defaultWait}).replay(prompts.Service.Decided)
	PromptStatus = row("away", read, "GET /away", "Say whether the user is away, and who answers prompts", prompts.Service.Status)
	SetAway      = row("away", write|auth.Act, "PUT /away", "Say that the user is away, or back", prompts.Service.SetAway)
	NewLinkCode  = row("link", adminWrite, "POST /link-codes", "Make a code that shows which chat account is the caller's", prompts.Service.NewLinkCode)
	AwaitLink    = row("link", adminRead, "POST /link-codes/wait", "Wait until the code is sent to the bot", prompts.Service.AwaitLink).defaults(prompts.LinkWait{Timeout: defaultWait})
)

// Notifications, for a browser that is signed in.
var (
	PushKey   = row("push.key", read, "", "", devices.Service.PushKey)
	Subscribe = row("push.on", write, "", "", devices.Service.Subscribe)
)

// Looking after a tenant.
var (
	Health = row("health", read, "GET /health", "Check destinations and mirrors", admin.Service.Health)
	Erase  = row("erase", adminWrite, "POST /threads/{ref}/erase", "Erase the words and files of a message or a thread", admin.Service.Erase)
	// SignIn is for admins alone: with a link, an agent could speak as a person.
	SignIn         = row("signin", adminWrite, "POST /signin-links", "Make a link that signs a browser in to the web inbox", admin.Service.SignIn).noCommit()
	CreateToken    = row("token.create", adminWrite, "POST /tokens", "Create a token", admin.Service.CreateToken).creates()
	Tokens         = row("token.list", adminRead, "GET /tokens", "List tokens", admin.Service.Tokens)
	RevokeTokens   = row("token.revoke", adminWrite, "DELETE /tokens/{id}", "Revoke a token, or all with a name", admin.Service.RevokeTokens)
	Journal        = row("journal", adminRead, "GET /journal", "List writes and refusals, newest first", admin.Service.ReadJournal)
	Figures        = row("figures", adminRead, "GET /figures", "Count requests by agent, and time answers by person", admin.Service.Figures).defaults(admin.Period{Days: admin.DefaultDays})
	Explain        = row("route", adminRead, "GET /route", "Explain where a request would go", admin.Service.Explain).defaults(admin.Trial{Priority: mess.Normal})
	Import         = row("import", adminWrite, "POST /archive", "Import a zip or a thread file", admin.Service.Import).noCommit()
	Export         = row("export", read, "GET /archive", "Export a zip or a thread file", admin.Service.Export).guard(guardExport)
	Executors      = row("executor.list", read, "GET /executors", "List executors", admin.Service.Executors)
	Register       = row("executor.register", adminWrite, "", "", admin.Service.Register)
	UpdateExecutor = row("executor.update", write, "", "", admin.Service.UpdateExecutor)
)

// A tenant's settings, and its end.
var (
	Settings       = row("settings", adminRead, "GET /settings", "Get the settings, without their secrets", admin.Service.Settings).whileSuspended()
	ChangeSettings = row("settings", adminWrite, "PUT /settings", "Replace the settings of a stored tenant", admin.Service.ChangeSettings).noCommit()
	Roles          = row("settings", adminRead, "", "", admin.Service.Roles)
	ExportTenant   = row("tenant.export", adminRead, "GET /everything", "Export all that the tenant has, as a zip", admin.Service.ExportTenant).whileSuspended().noCommit()
	DeleteTenant   = row("tenant.delete", adminWrite, "POST /delete", "Delete the tenant, and erase its data", admin.Service.DeleteTenant).whileSuspended()
)

// OAuth, whose consent page and endpoints call these.
var (
	OfferGrant  = row("token.grant", read, "", "", admin.Service.OfferGrant)
	GrantApp    = row("token.grant", write, "", "", admin.Service.GrantApp)
	GiveUpGrant = row("token.revoke", write, "", "", admin.Service.GiveUpGrant)
)

// Looking after the daemon.
var (
	Tenants       = row("tenant.list", auth.Operate, "GET /tenants", "List tenants", admin.Service.Tenants)
	CreateTenant  = row("tenant.create", auth.Operate|write, "POST /tenants", "Create a tenant", admin.Service.CreateTenant).creates()
	UpdateTenant  = row("tenant.update", auth.Operate|write, "PUT /tenants/{id}", "Replace a stored tenant's settings", admin.Service.UpdateTenant)
	LimitTenant   = row("tenant.limit", auth.Operate|write, "POST /tenants/{id}/limits", "Change a stored tenant's quotas", admin.Service.LimitTenant)
	SuspendTenant = row("tenant.suspend", auth.Operate|write, "PUT /tenants/{id}/suspension", "Suspend a stored tenant", admin.Service.SuspendTenant)
	ResumeTenant  = row("tenant.resume", auth.Operate|write, "DELETE /tenants/{id}/suspension", "End a suspension", admin.Service.ResumeTenant)
	EraseTenant   = row("tenant.delete", auth.Operate|write, "DELETE /tenants/{id}", "Delete a stored tenant, and erase its data", admin.Service.EraseTenant)
	CreateInvite  = row("invite.create", auth.Operate|write, "POST /invites", "Make a code with which one chat server can sign up", admin.Service.CreateInvite).creates()
	Invites       = row("invite.list", auth.Operate, "GET /invites", "List the unused invites", admin.Service.Invites)
	RevokeInvite  = row("invite.revoke", auth.Operate|write, "DELETE /invites/{id}", "Revoke an invite", admin.Service.RevokeInvite)
)

// Mail.
var (
	Agents          = row("agents", read, "GET /mail/agents", "List agents by name", inMail((*mail.Service).Agents))
	Agent           = row("agents", read, "GET /mail/agents/{agent}", "Get an agent", inMail((*mail.Service).Agent))
	RegisterAgent   = row("register", write, "POST /mail/register", "Make the connection act as an agent", inMail((*mail.Service).RegisterAgent))
	SetStatus       = row("set_status", write, "POST /mail/status", "Set the agent's status", inMail((*mail.Service).SetStatus))
	SendMail        = row("mail", write, "POST /mail/messages", "Write to an agent, or post in a room", inMail((*mail.Service).SendMail)).replay(mailCall.sent).guard(guardLetter)
	ReadMail        = row("read_mail", read, "POST /mail/query", "Read the inbox, a conversation or a room, or search", inMail((*mail.Service).ReadMail))
	MarkRead        = row("read_mail", read, "POST /mail/read", "Mark messages as read", inMail((*mail.Service).MarkRead))
	WaitForMail     = row("wait_for_mail", read, "POST /mail/wait", "Wait for unread mail, or for a reply", inMail((*mail.Service).WaitForMail)).defaults(mail.Wait{Timeout: defaultWait})
	Rooms           = row("rooms", read, "GET /mail/rooms", "List rooms by name", inMail((*mail.Service).Rooms))
	SetMember       = row("membership", write, "POST /mail/membership", "Join or leave a room", inMail((*mail.Service).SetMember)).defaults(mail.Membership{Member: true})
	ResetMailKey    = row("reset_key", adminWrite, "POST /mail/agents/{agent}/key", "Give an agent a new key", inMail((*mail.Service).ResetKey))
	ListenToken     = row("listen_token", write, "", "", inMail((*mail.Service).ListenToken))
	UnregisterAgent = row("unregister", write, "POST /mail/unregister", "Remove an agent", inMail((*mail.Service).UnregisterAgent))
)

func guardAction(a requests.Action, g *Guard) {
	g.Name = action.Name(a.Action)
}

func guardStream(_ requests.Following, g *Guard) { g.Waits = call.MaxWait }

func guardSettlement(s deliveries.Settlement, g *Guard) {
	if s.As == deliveries.Arrived || s.As == deliveries.Missing {
		g.Needs |= auth.Administer
	}
}

func guardExport(e admin.Export, g *Guard) {
	if e.Ref == "" {
		g.Needs |= auth.Administer
	}
}

func guardLetter(l mail.Letter, g *Guard) {
	if l.Room != "" {
		g.KeyScope = "post"
	}
}

// mailCall stands in for mail.Service, which cannot embed a call.Call.
type mailCall struct{ *call.Call }

func (c mailCall) service() *mail.Service {
	return mail.NewService(c.Planner, c.Auth, c.Caller, c.Call)
}

func (c mailCall) sent(_ context.Context, _ mail.Letter, first store.Committed) (posted mail.Posted, err error) {
	err = json.Unmarshal(first.Result, &posted)
	return posted, err
}

func inMail[In, Out any](method func(*mail.Service, context.Context, In) (Out, error)) func(mailCall, context.Context, In) (Out, error) {
	return func(c mailCall, ctx context.Context, in In) (Out, error) { return method(c.service(), ctx, in) }
}
