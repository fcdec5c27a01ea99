package admin

import (
	"context"
	"strings"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/directory"
)

// TenantList is every tenant that the daemon knows.
type TenantList struct {
	Tenants []directory.Entry `json:"tenants"`
}

// TenantUpdate is all of a stored tenant's new settings.
type TenantUpdate struct {
	Name     string `json:"-" path:"id" op:"tenant"`
	Settings string `json:"settings"`
}

// TenantLimits are the quotas to change, under the keys of the config file.
type TenantLimits struct {
	Name   string     `json:"-" path:"id" op:"tenant"`
	Limits mess.Value `json:"limits"`
}

// TenantSuspension stops a stored tenant's work.
type TenantSuspension struct {
	Name string `json:"-" path:"id" op:"tenant"`
	// Reason is told to its callers.
	Reason string `json:"reason"`
}

// TenantName names a stored tenant.
type TenantName struct {
	Name string `json:"-" path:"id" op:"tenant"`
}

// Deletion is an admin's of their own tenant.
type Deletion struct {
	// Confirm must be its name.
	Confirm string `json:"confirm"`
}

// DeletedTenant names one that has been erased.
type DeletedTenant struct {
	Deleted string `json:"deleted"`
}

// Tenants lists them, with what is wrong with any.
func (s Service) Tenants(ctx context.Context, _ struct{}) (TenantList, error) {
	entries, err := s.Directory.List(ctx)
	return TenantList{entries}, err
}

// CreateTenant keeps a new tenant in the store, and serves it.
func (s Service) CreateTenant(ctx context.Context, def directory.Definition) (directory.Entry, error) {
	return s.Directory.Create(ctx, def)
}

// UpdateTenant replaces a stored tenant's settings.
func (s Service) UpdateTenant(ctx context.Context, u TenantUpdate) (directory.Entry, error) {
	return s.Directory.Update(ctx, directory.Definition(u))
}

// LimitTenant changes a stored tenant's quotas.
func (s Service) LimitTenant(ctx context.Context, l TenantLimits) (directory.Entry, error) {
	if l.Limits.IsZero() {
		return directory.Entry{}, mess.Refuse(mess.Invalid, `limits: missing; give those to change, like {"storage": "1GiB"}`)
	}
	return s.Directory.Limit(ctx, l.Name, string(l.Limits.PlainJSON()))
}

// SuspendTenant stops a stored tenant's work, and keeps all that it has.
func (s Service) SuspendTenant(ctx context.Context, t TenantSuspension) (directory.Entry, error) {
	return s.Directory.Suspend(ctx, t.Name, t.Reason)
}

// ResumeTenant ends a suspension.
func (s Service) ResumeTenant(ctx context.Context, t TenantName) (directory.Entry, error) {
	return s.Directory.Resume(ctx, t.Name)
}

// EraseTenant deletes a stored tenant for the operator.
func (s Service) EraseTenant(ctx context.Context, t TenantName) (DeletedTenant, error) {
	name, err := s.Directory.Delete(ctx, t.Name)
	return DeletedTenant{name}, err
}

// DeleteTenant deletes the caller's own.
func (s Service) DeleteTenant(ctx context.Context, d Deletion) (DeletedTenant, error) {
	switch {
	case !s.Config.Stored:
		return DeletedTenant{}, mess.Refuse(mess.Forbidden, "%s", s.Config.ReadOnly())
	case !strings.EqualFold(strings.TrimSpace(d.Confirm), string(s.Name)):
		return DeletedTenant{}, mess.Refuse(mess.Invalid, "confirm: this erases all that the tenant has, for good; give its name, %s, if you mean it", s.Name)
	// Otherwise signing up again would end the suspension.
	case s.suspendedByOperator() && !s.Caller.Can(auth.Operate):
		return DeletedTenant{}, mess.Refuse(mess.Forbidden, "the relay's operator has suspended this tenant, so only they can delete it; ask them")
	}
	return s.EraseTenant(ctx, TenantName{string(s.Name)})
}

func (s Service) suspendedByOperator() bool {
	r, _ := s.Directory.Get(string(s.Name))
	return r.Suspension.Reason != ""
}
