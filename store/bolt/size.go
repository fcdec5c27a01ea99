package bolt

import (
	"context"

	"messrelay/store"
)

// Size implements store.Store.
func (s *Store) Size(ctx context.Context, tenant store.Tenant) (bytes int64, err error) {
	err = s.view(ctx, tenant, func(in space) error {
		if tables := in.tx.Bucket(tenantsBucket).Bucket([]byte(in.name)); tables != nil {
			bytes = int64(tables.Stats().LeafInuse)
		}
		return nil
	})
	return bytes, err
}
