// Package call gives the services what all of their operations share: the caller and
// its tenant, the threads that it can name, its commits and its waits.
package call

import (
	"cmp"
	"context"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/directory"
	"messrelay/relay/internal/running"
	"messrelay/store"
)

// Call is one operation by one principal, once it has been admitted.
type Call struct {
	// Tenant is nil for an operation that needs auth.Operate, which has none.
	*running.Tenant
	Caller auth.Principal
	// Directory is for the operations that need auth.Operate.
	Directory *directory.Directory
	// Warnings are the daemon's, and go with the problems of each result.
	Warnings []string
	// Current returns the caller's tenant as it runs now.
	Current func() (*running.Tenant, error)
	// Draining ends when every wait must.
	Draining context.Context
}

// ErrClosing is what a call gets while the relay stops.
var ErrClosing = mess.Refuse(mess.Unavailable, "the relay is stopping; try again in a moment")

// Sees is auth.Principal.Sees in this tenant.
func (c *Call) Sees(r store.Record) bool { return c.Caller.Sees(r, c.Config) }

// Confined is auth.Principal.Confined in this tenant.
func (c *Call) Confined() bool { return c.Caller.Confined(c.Config) }

// The sizes of a page of a list.
const (
	DefaultPage = 50
	LargestPage = 200
)

// PageSize is the size that a caller gets who asks for one.
func PageSize(asked int) int { return min(cmp.Or(max(asked, 0), DefaultPage), LargestPage) }

// Visible is Store.List of what the caller sees. A cursor names the last record
// that was read, so each read stops where the page could be full.
func (c *Call) Visible(ctx context.Context, q store.Query) (page []store.Record, next string, err error) {
	if c.Confined() {
		q.Requestor = c.Caller.Actor.ID
	}
	// For an approver, a finished thread is open while a message in it waits.
	widened := q.Set == store.Open && c.Caller.Can(auth.Approve) && len(c.Config.Approval.Hold) > 0
	if widened {
		q.Kind, q.Set = store.AnyKind, store.Active
	}
	for limit := q.Limit; ; q.Cursor, q.Limit = next, limit-len(page) {
		var records []store.Record
		if records, next, err = c.Store.List(ctx, c.Name, q); err != nil {
			return nil, "", err
		}
		for _, r := range records {
			if c.Sees(r) && (!widened || store.Open.Has(r) || len(r.Waiting()) > 0) {
				page = append(page, r)
			}
		}
		if next == "" || len(page) == limit {
			return page, next, nil
		}
	}
}
