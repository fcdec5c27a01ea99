package api

import (
	"net/http"
	"strings"

	"messrelay/relay/auth"
	"messrelay/relay/ops"
)

// Route is one that the server has for an operation. Each needs a bearer token.
type Route struct {
	Method string
	// Path follows /api/v1/exchanges/{tenant}, unless the route SpansTenants.
	Path    string
	Summary string
	// Needs is the least that a caller must have.
	Needs auth.Right

	handle func(call) error
}

// SpansTenants reports whether the route is the daemon's, and no one tenant's.
func (r Route) SpansTenants() bool { return r.Needs&auth.Operate != 0 }

// Pattern is the route as http.ServeMux writes it.
func (r Route) Pattern() string {
	if r.SpansTenants() {
		return r.Method + " " + root + r.Path
	}
	return r.Method + " " + exchanges + "{tenant}" + r.Path
}

func routeOf(op *ops.Operation) Route {
	method, path, _ := strings.Cut(op.Route, " ")
	return Route{method, path, op.Summary, op.Needs, func(c call) error { return c.serve(op) }}
}

// Routes lists those of the table of operations, and then those that put the same
// operations in the shapes of the MESS exchange server.
func Routes() (routes []Route) {
	for _, op := range ops.All() {
		if op.Route != "" {
			routes = append(routes, routeOf(op))
		}
	}
	const get, post, patch = http.MethodGet, http.MethodPost, http.MethodPatch
	return append(routes, []Route{
		{post, "/register", "Add an executor, and give it a token", ops.Register.Needs, register},
		{patch, "/executors/{id}", "Change an executor's profile", ops.UpdateExecutor.Needs, updateExecutor},
		{get, "/capabilities", "List capabilities", ops.Catalog.Needs, listCapabilities},
		{get, "/requests", "List requests", ops.List.Needs, listRequests},
		{post, "/requests", "Make a request", ops.Send.Needs, createRequest},
		{get, "/requests/{ref}", "Get a request with its messages", ops.Get.Needs, getRequest},
		{patch, "/requests/{ref}", "Send a request a status or a message", ops.Send.Needs, updateRequest},
		{get, "/requests/{ref}/attachments/{name}", ops.Open.Summary, ops.Open.Needs, routeOf(ops.Open.Operation).handle},
		{post, "/import", "Import a thread's files", ops.Import.Needs, importThread},
		{get, "/export/{ref}", "Export a thread's files", ops.Export.Needs, exportThread},
	}...)
}
