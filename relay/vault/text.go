package vault

import (
	"context"
	"encoding/base64"
	"strings"

	"messrelay/store"
)

const sealedPrefix = "sealed:"

// SealText is Seal for a tenant's secret that is stored as text.
func (v *Vault) SealText(ctx context.Context, tenant store.Tenant, text string) (string, error) {
	sealed, err := v.Seal(ctx, string(tenant), []byte(text))
	return sealedPrefix + base64.StdEncoding.EncodeToString(sealed), err
}

// IsSealed reports whether text is from SealText.
func IsSealed(stored string) bool { return strings.HasPrefix(stored, sealedPrefix) }

// OpenText undoes SealText. Other text, which is from store format 2, is returned as it is.
func (v *Vault) OpenText(ctx context.Context, tenant store.Tenant, stored string) (string, error) {
	if !IsSealed(stored) {
		return stored, nil
	}
	sealed, _ := base64.StdEncoding.DecodeString(stored[len(sealedPrefix):]) // What does not decode does not open.
	text, err := v.Open(ctx, string(tenant), sealed)
	return string(text), err
}
