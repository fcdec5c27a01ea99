package admin

import (
	"context"

	"messrelay/relay/directory"
)

// TenantList is every tenant that the daemon knows.
type TenantList struct {
	Tenants []directory.Entry `json:"tenants"`
}

// TenantUpdate is all of a stored tenant's new settings.
type TenantUpdate struct {
	Name     string `json:"-" path:"id"`
	Settings string `json:"settings"`
}

// TenantRemoval names a stored tenant.
type TenantRemoval struct {
	Name string `json:"-" path:"id"`
}

// RemovedTenant names one that is no longer served. Its data stays until it is purged.
type RemovedTenant struct {
	Removed string `json:"removed"`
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

// RemoveTenant stops a stored tenant.
func (s Service) RemoveTenant(ctx context.Context, r TenantRemoval) (RemovedTenant, error) {
	name, err := s.Directory.Remove(ctx, r.Name)
	return RemovedTenant{name}, err
}
