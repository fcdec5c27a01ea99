package api

import (
	"encoding/json"
	"io"
	"mime"
	"net/http"

	"messrelay/relay"
)

// Route is one operation on a tenant's exchange. Each needs a bearer token.
type Route struct {
	Method string
	// Path follows /api/v1/exchanges/{tenant}.
	Path    string
	Summary string
	// Writes is set if a read-only token is refused.
	Writes bool

	handle func(call) error
}

// Pattern is the route as http.ServeMux writes it.
func (r Route) Pattern() string { return r.Method + " " + exchanges + "{tenant}" + r.Path }

// Routes lists the routes that a Server has for each tenant.
func Routes() []Route {
	const get, post, reads, writes = http.MethodGet, http.MethodPost, false, true
	return append([]Route{
		{post, "/messages", "Send a MESS message, as YAML or JSON", writes, send},
		{get, "/threads", "List threads, newest first", reads, list},
		{get, "/threads/{ref}", "Get a thread", reads, getThread},
		{post, "/threads/{ref}/read", "Get a thread and take it off the unread list", reads, readThread},
		{post, "/threads/{ref}/actions", "Claim, answer or otherwise act as a person", writes, act},
		{get, "/threads/{ref}/attachments/{name}", "Download an attachment", reads, download},
		{post, "/uploads", "Store a file for a later action", writes, upload},
		{post, "/wait", "Wait for a change", reads, wait},
		{get, "/events", "Follow changes as server-sent events", reads, events},
		{get, "/catalog", "List capabilities and executors", reads, catalog},
		{get, "/health", "Check destinations and mirrors", reads, health},

		{post, "/notes", "Tell people something that is no task", writes, notify},
		{get, "/deliveries", "List the cards that have not arrived", reads, dispatches},
		{get, "/threads/{ref}/deliveries", "Say how far a thread's cards have got", reads, dispatches},
		{post, "/threads/{ref}/deliveries", "Retry a failed card, or settle an uncertain one", writes, settle},

		{post, "/" + signInLinks, "Make a link that signs a browser in to the web inbox", writes, signIn},
		{post, "/tokens", "Create a token", writes, createToken},
		{get, "/tokens", "List tokens", reads, listTokens},
		{http.MethodDelete, "/tokens/{id}", "Revoke a token, or all with a name", writes, revokeTokens},
		{get, "/journal", "List writes and refusals, newest first", reads, readJournal},
		{get, "/route", "Explain where a request would go", reads, explainRoute},
		{post, "/" + archivePath, "Import a zip or a thread file", writes, importArchive},
		{get, "/" + archivePath, "Export a zip or a thread file", reads, exportArchive},

		{post, "/register", "Add an executor, and give it a token", writes, register},
		{get, "/executors", "List executors", reads, listExecutors},
		{http.MethodPatch, "/executors/{id}", "Change an executor's profile", writes, updateExecutor},
		{get, "/capabilities", "List capabilities", reads, listCapabilities},
		{get, "/requests", "List requests", reads, listRequests},
		{post, "/requests", "Make a request", writes, createRequest},
		{get, "/requests/{ref}", "Get a request with its messages", reads, getRequest},
		{http.MethodPatch, "/requests/{ref}", "Send a request a status or a message", writes, updateRequest},
		{get, "/requests/{ref}/attachments/{name}", "Download an attachment", reads, download},
		{post, "/import", "Import a thread's files", writes, importThread},
		{get, "/export/{ref}", "Export a thread's files", reads, exportThread},
	}, mailRoutes()...)
}

func send(c call) error {
	text, err := c.body()
	if err != nil {
		return err
	}
	return c.answer(c.exchange.Send(c.Context(), relay.Sending{Text: string(text), Key: c.key}))
}

func list(c call) error {
	q, err := c.query()
	if err != nil {
		return err
	}
	return c.answer(c.exchange.List(c.Context(), q))
}

func getThread(c call) error {
	return c.answer(c.exchange.Get(c.Context(), relay.Lookup{Ref: c.PathValue("ref")}))
}

func readThread(c call) error {
	return c.answer(c.exchange.Get(c.Context(), relay.Lookup{Ref: c.PathValue("ref"), MarkRead: true}))
}

func act(c call) error {
	action := relay.Action{Ref: c.PathValue("ref"), Key: c.key}
	if err := c.decode(&action); err != nil {
		return err
	}
	return c.answer(c.exchange.Act(c.Context(), action))
}

func upload(c call) error {
	return c.answer(c.exchange.Upload(c.Context(), c.URL.Query().Get("name"), c.Body))
}

// download never names the file's own type, so no browser runs what a person sent.
func download(c call) error {
	file := relay.File{Ref: c.PathValue("ref"), Name: c.PathValue("name"), Preview: c.URL.Query().Get("preview") == "true"}
	content, err := c.exchange.Open(c.Context(), file)
	if err != nil {
		return err
	}
	defer content.Close()
	c.w.Header().Set("Content-Type", "application/octet-stream")
	c.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Name}))
	if _, err := io.Copy(c.w, content); err != nil {
		// Only a broken connection tells the client that this is not the whole file.
		panic(http.ErrAbortHandler)
	}
	return nil
}

func wait(c call) error {
	var body waitBody
	if err := c.decode(&body); err != nil {
		return err
	}
	body.Timeout = defaultWait
	if body.Seconds != nil {
		var err error
		if body.Timeout, err = waitOf(*body.Seconds); err != nil {
			return err
		}
	}
	return c.await(body.Wait)
}

func catalog(c call) error { return c.answer(c.exchange.Catalog(c.Context())) }

func health(c call) error { return c.answer(c.exchange.Health(c.Context())) }

func writeJSON(w http.ResponseWriter, status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // A client that has gone needs no answer.
	return nil
}
