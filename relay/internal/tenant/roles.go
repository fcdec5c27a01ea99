package tenant

import (
	"context"
	"sync"
	"time"

	"messrelay/channels"
)

const (
	// rolesLife keeps an admin who reloads a page from spending the calls of a bot that tenants share.
	rolesLife    = 10 * time.Second
	rolesTimeout = 3 * time.Second
)

// roles is the platform's last answer.
type roles struct {
	sync.Mutex
	named []channels.Named
	err   error
	asked time.Time
}

// Roles lists the roles or user groups that a channel's settings could name.
func (d *Destination) Roles(ctx context.Context) ([]channels.Named, error) {
	last := &d.roles
	last.Lock()
	defer last.Unlock()
	if d.Config.ID != "" && d.tenant.Clock.Since(last.asked) >= rolesLife {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rolesTimeout)
		defer cancel()
		last.named, last.err = channels.GroupsOf(d.Link.Platform).Groups(ctx, d.Config.ID)
		last.asked = d.tenant.Clock.Now()
	}
	return last.named, last.err
}
