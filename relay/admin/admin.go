// Package admin is the service that looks after a tenant: its health, tokens, executors,
// routes and journal, and its threads in bulk.
package admin

import (
	"context"

	"messrelay/mess"
	"messrelay/relay/internal/call"
	"messrelay/relay/internal/journal"
	"messrelay/relay/internal/running"
	"messrelay/store"
)

// Service has the operations on the tenant itself, for one call.
type Service struct{ *call.Call }

// Health is the state of a tenant's ways out.
type Health struct {
	Tenant       store.Tenant   `json:"tenant"`
	Actor        mess.Actor     `json:"actor"`
	Role         mess.Role      `json:"role"`
	ReadOnly     bool           `json:"read_only,omitempty"`
	Destinations []running.Part `json:"destinations"`
	Mirrors      []running.Part `json:"mirrors"`
}

// Health checks the destinations and the mirrors.
func (s Service) Health(ctx context.Context, _ struct{}) (h Health, err error) {
	h = Health{Tenant: s.Name, Actor: s.Caller.Actor, Role: s.Caller.Role, ReadOnly: s.Caller.ReadOnly}
	if h.Destinations, h.Mirrors, err = s.Parts(ctx, !s.Confined()); len(s.Warnings) > 0 {
		h.Destinations = append(h.Destinations, running.Part{Name: "config", Warnings: s.Warnings})
	}
	return h, err
}

// ReadJournal returns the writes and refusals, newest first: 50 unless asked, and at most 200.
func (s Service) ReadJournal(ctx context.Context, q journal.Query) (journal.Page, error) {
	q.Limit = call.PageSize(q.Limit)
	return s.Journal.Read(ctx, s.Name, q)
}
