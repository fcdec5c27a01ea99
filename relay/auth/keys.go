package auth

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// A key is a secret that stands for a token for a time, and for one Purpose. It is spelt
// like a token, with the token's ID and a dot before the random part.
type key struct {
	For     Purpose   `json:"for"`
	Hash    string    `json:"sha256"`
	Expires time.Time `json:"expires"`
	// Salt is set once a code or a refresh token has been spent. Only together with the
	// spent secret does it give the next refresh token.
	Salt string `json:"salt,omitempty"`
}

// Purpose is the one thing that a key opens.
type Purpose string

// ForMCP is that of an OAuth access token.
const ForMCP Purpose = "mcp"

const (
	forCode    Purpose = "code"
	forRefresh Purpose = "refresh"
)

// ForWaiting is that of a listen token, which waits for one agent's mail.
func ForWaiting(agent string) Purpose {
	return Purpose("wait " + strings.ToLower(strings.TrimSpace(agent)))
}

// kind leaves out the agent.
func (p Purpose) kind() string {
	kind, _, _ := strings.Cut(string(p), " ")
	return kind
}

// maxKeys is how many keys of a kind a token keeps.
const maxKeys = 16

// ErrKeyExpired refuses a key that was genuine.
var ErrKeyExpired = mess.Refuse(mess.Unauthenticated, "this token has expired; refresh it or, for a listen token, call listen_token again")

var errWrongPurpose = mess.Refuse(mess.Unauthenticated, "this token does not open this route: an app's is for /mcp, and a listen token for one agent's /wait")

// deriveKey spells the key that a secret seed stands for.
func deriveKey(tenant store.Tenant, id, seed string) string {
	return fmt.Sprintf("mess_%s_%s.%s", tenant, id, Digest("key " + seed)[:32])
}

func randomKey(tenant store.Tenant, id string) string { return deriveKey(tenant, id, rand.Text()) }

// key finds one by its text, or is nil. Comparing hashes gives nothing away by its timing.
func (t *storedToken) key(text string) *key {
	hash := Digest(text)
	if i := slices.IndexFunc(t.Keys, func(k key) bool { return k.Hash == hash }); i >= 0 {
		return &t.Keys[i]
	}
	return nil
}

func (k *key) refusal(purpose Purpose, now time.Time) error {
	switch {
	case k == nil:
		return errUnknownToken
	case k.For != purpose:
		return errWrongPurpose
	case !now.Before(k.Expires):
		return ErrKeyExpired
	}
	return nil
}

func (t *storedToken) keysFor(purpose Purpose) []key {
	return slices.DeleteFunc(slices.Clone(t.Keys), func(k key) bool { return k.For.kind() != purpose.kind() })
}

// addKey also drops the keys of its kind that have expired, or are too many.
func (t *storedToken) addKey(text string, purpose Purpose, now time.Time, life time.Duration) {
	t.Keys = slices.DeleteFunc(t.Keys, func(k key) bool { return k.For.kind() == purpose.kind() && !now.Before(k.Expires) })
	if same := t.keysFor(purpose); len(same) >= maxKeys {
		t.Keys = slices.DeleteFunc(t.Keys, func(k key) bool { return k == same[0] })
	}
	t.Keys = append(t.Keys, key{For: purpose, Hash: Digest(text), Expires: now.Add(life)})
}
