package api

import "net/http"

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
		{post, "/cancel", "Cancel an agent's open requests and unsent notes", writes, cancelAll},
		{post, "/uploads", "Store a file for a later action", writes, upload},
		{post, "/wait", "Wait for a change", reads, wait},
		{get, "/events", "Follow changes as server-sent events", reads, events},
		{get, "/catalog", "List capabilities and executors", reads, catalog},
		{get, "/health", "Check destinations and mirrors", reads, health},

		{post, "/notes", "Tell people something that is no task", writes, notify},
		{get, "/deliveries", "List the cards that have not arrived", reads, dispatches},
		{get, "/threads/{ref}/deliveries", "Say how far a thread's cards have got", reads, dispatches},
		{post, "/threads/{ref}/deliveries", "Retry a failed card, or settle an uncertain one", writes, settle},
		{post, "/threads/{ref}/erase", "Erase the words and files of a message or a thread", writes, erase},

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
