package tenant

import (
	"context"
	"encoding/base64"
	"strings"
)

const sealedPrefix = "sealed:"

// Seal returns a third party's secret as it is to be stored. That of a stored tenant is
// encrypted. A tenant of the file is the operator's own, and needs no key.
func (t *Tenant) Seal(ctx context.Context, secret string) (string, error) {
	if !t.Config.Stored {
		return secret, nil
	}
	sealed, err := t.Vault.Seal(ctx, string(t.Name), []byte(secret))
	return sealedPrefix + base64.StdEncoding.EncodeToString(sealed), err
}

// Unseal undoes Seal, and returns other text as it is.
func (t *Tenant) Unseal(ctx context.Context, stored string) (string, error) {
	encoded, isSealed := strings.CutPrefix(stored, sealedPrefix)
	if !isSealed {
		return stored, nil
	}
	sealed, _ := base64.StdEncoding.DecodeString(encoded) // What does not decode does not open.
	secret, err := t.Vault.Open(ctx, string(t.Name), sealed)
	return string(secret), err
}
