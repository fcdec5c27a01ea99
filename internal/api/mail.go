package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"messrelay/mess"
	"messrelay/relay/mail"
)

var _ mail.Service = (*Client)(nil)

func mailRoutes() []Route {
	const get, post, reads, writes = http.MethodGet, http.MethodPost, false, true
	return []Route{
		{get, "/mail/agents", "List agents by name", reads, listAgents},
		{get, "/mail/agents/{agent}", "Get an agent", reads, getAgent},
		{post, "/mail/register", "Make the connection act as an agent", writes, registerAgent},
		{post, "/mail/status", "Set the agent's status", writes, setStatus},
		{post, "/mail/messages", "Write to an agent, or post in a room", writes, sendMail},
		{post, "/mail/query", "Read the inbox, a conversation or a room, or search", reads, readMail},
		{post, "/mail/read", "Mark messages as read", reads, markRead},
		{post, "/mail/wait", "Wait for unread mail, or for a reply", reads, waitForMail},
		{get, "/mail/rooms", "List rooms by name", reads, listRooms},
		{post, "/mail/membership", "Join or leave a room", writes, setMember},
		{post, "/mail/unregister", "Remove an agent", writes, unregister},
	}
}

type statusBody struct {
	Text string `json:"text"`
}

type idsBody struct {
	IDs []mess.Ref `json:"ids"`
}

type memberBody struct {
	Room   string `json:"room"`
	Member bool   `json:"member"`
}

type mailWaitBody struct {
	mail.Wait
	Seconds float64 `json:"timeout_seconds"`
}

func answerPage[Row any](c call, list func(context.Context, mail.Paging) (mail.Page[Row], error)) error {
	p := c.parameters("limit", "offset")
	paging := mail.Paging{Limit: p.number("limit"), Offset: p.number("offset")}
	if p.err != nil {
		return p.err
	}
	return c.answer(list(c.Context(), paging))
}

func listAgents(c call) error { return answerPage(c, c.session().Agents) }
func listRooms(c call) error  { return answerPage(c, c.session().Rooms) }
func getAgent(c call) error   { return c.answer(c.session().Agent(c.Context(), c.PathValue("agent"))) }
func registerAgent(c call) error {
	return answerBody(c, mail.Registration{}, c.session().RegisterAgent)
}
func unregister(c call) error { return answerBody(c, mail.Registration{}, c.session().UnregisterAgent) }
func sendMail(c call) error   { return answerBody(c, mail.Letter{Key: c.key}, c.session().SendMail) }
func readMail(c call) error   { return answerBody(c, mail.Query{}, c.session().ReadMail) }

func setStatus(c call) error {
	return answerBody(c, statusBody{}, func(ctx context.Context, body statusBody) (mail.Agent, error) {
		return c.session().SetStatus(ctx, body.Text)
	})
}

func markRead(c call) error {
	return answerBody(c, idsBody{}, func(ctx context.Context, body idsBody) (struct{}, error) {
		return struct{}{}, c.session().MarkRead(ctx, body.IDs)
	})
}

func setMember(c call) error {
	return answerBody(c, memberBody{Member: true}, func(ctx context.Context, body memberBody) (mail.Room, error) {
		return c.session().SetMember(ctx, body.Room, body.Member)
	})
}

func waitForMail(c call) error {
	return answerBody(c, mailWaitBody{Seconds: defaultWait.Seconds()}, func(ctx context.Context, body mailWaitBody) (waited mail.Waited, err error) {
		if body.Timeout, err = waitOf(body.Seconds); err != nil {
			return waited, err
		}
		return c.session().WaitForMail(ctx, body.Wait)
	})
}

// wakeRoute is GET /wait, for a shell loop that wakes an agent.
var wakeRoute = Route{handle: func(c call) error {
	// Proxies commonly drop a silent call after five minutes.
	const patience = 4 * time.Minute
	p := c.parameters("agent", "tenant", "wait")
	w := mail.Wait{Agent: p.Get("agent"), Timeout: patience}
	if p.Has("wait") {
		w.Timeout = p.wait()
	}
	if p.err != nil {
		return p.err
	}
	waited, err := c.session().WaitForMail(c.Context(), w)
	switch {
	case err != nil:
		return err
	case waited.Line == "":
		c.w.WriteHeader(http.StatusNoContent)
	default:
		c.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(c.w, waited.Line)
	}
	return nil
}}

func (s *Server) wake(w http.ResponseWriter, r *http.Request) error {
	r.SetPathValue("tenant", cmp.Or(r.URL.Query().Get("tenant"), string(anyTenant)))
	return s.serve(wakeRoute, w, r)
}

func getPage[Row any](ctx context.Context, c *Client, list string, p mail.Paging) (mail.Page[Row], error) {
	query := url.Values{"limit": {strconv.Itoa(p.Limit)}, "offset": {strconv.Itoa(p.Offset)}}
	return fetch[mail.Page[Row]](ctx, c, request{method: http.MethodGet, path: c.path("mail", list), query: query})
}

// Agents implements mail.Service.
func (c *Client) Agents(ctx context.Context, p mail.Paging) (mail.Page[mail.Agent], error) {
	return getPage[mail.Agent](ctx, c, "agents", p)
}

// Agent implements mail.Service.
func (c *Client) Agent(ctx context.Context, name string) (mail.Agent, error) {
	if name == "" {
		return mail.Agent{}, mess.Refuse(mess.Invalid, "no agent was named")
	}
	return fetch[mail.Agent](ctx, c, request{method: http.MethodGet, path: c.path("mail", "agents", name)})
}

// RegisterAgent implements mail.Service.
func (c *Client) RegisterAgent(ctx context.Context, r mail.Registration) (mail.Agent, error) {
	return postJSON[mail.Agent](ctx, c, c.path("mail", "register"), "", r)
}

// UnregisterAgent implements mail.Service.
func (c *Client) UnregisterAgent(ctx context.Context, r mail.Registration) (mail.Agent, error) {
	return postJSON[mail.Agent](ctx, c, c.path("mail", "unregister"), "", r)
}

// SetStatus implements mail.Service.
func (c *Client) SetStatus(ctx context.Context, text string) (mail.Agent, error) {
	return postJSON[mail.Agent](ctx, c, c.path("mail", "status"), "", statusBody{text})
}

// SendMail implements mail.Service.
func (c *Client) SendMail(ctx context.Context, l mail.Letter) (mail.Posted, error) {
	return postJSON[mail.Posted](ctx, c, c.path("mail", "messages"), l.Key, l)
}

// ReadMail implements mail.Service.
func (c *Client) ReadMail(ctx context.Context, q mail.Query) (mail.Page[mail.Message], error) {
	return postJSON[mail.Page[mail.Message]](ctx, c, c.path("mail", "query"), "", q)
}

// MarkRead implements mail.Service.
func (c *Client) MarkRead(ctx context.Context, ids []mess.Ref) error {
	_, err := postJSON[struct{}](ctx, c, c.path("mail", "read"), "", idsBody{ids})
	return err
}

// WaitForMail implements mail.Service.
func (c *Client) WaitForMail(ctx context.Context, w mail.Wait) (mail.Waited, error) {
	return postJSON[mail.Waited](ctx, c, c.path("mail", "wait"), "", mailWaitBody{w, w.Timeout.Seconds()})
}

// Rooms implements mail.Service.
func (c *Client) Rooms(ctx context.Context, p mail.Paging) (mail.Page[mail.Room], error) {
	return getPage[mail.Room](ctx, c, "rooms", p)
}

// SetMember implements mail.Service.
func (c *Client) SetMember(ctx context.Context, room string, member bool) (mail.Room, error) {
	return postJSON[mail.Room](ctx, c, c.path("mail", "membership"), "", memberBody{room, member})
}
