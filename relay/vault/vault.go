// Package vault encrypts the secrets that the store holds for any tenant, with a key that
// it does not hold. The store has only the key's fingerprint, so that a daemon with another
// key stops at once, before it could seal what no other can open.
package vault

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"messrelay/config"
	"messrelay/internal/plaintext"
	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/store"
)

const (
	// Tenant is where the vault keeps its state, under a name that no real tenant can have.
	Tenant store.Tenant = "_vault"
	// FingerprintKey is the entry that says which key the store's secrets need.
	FingerprintKey = "fingerprint"
	// Holds tells the operator what is lost with the key.
	Holds = "the webhooks of executors' profiles and of unsent notes, browsers' notifications, " +
		"stored tenants' webhooks and GitHub tokens, and Slack workspaces' tokens"
)

// ErrNoKey is returned by Seal where replicas share the store and none was configured: a key
// that one of them made would be lost with its disk.
var ErrNoKey = mess.Refuse(mess.Forbidden, "this relay cannot store secrets yet: its operator must give every replica the same MESS_SECRET_KEY")

// KeyFile is where a daemon that is given no key keeps the one that it makes.
func KeyFile(c config.Config) string { return filepath.Join(config.RelayDir(c.Dir), "secret.key") }

// key returns the configured key, or else that of the KeyFile, or else none.
func key(c config.Config) (secret.Text, error) {
	if !c.SecretKey.IsZero() {
		return c.SecretKey, nil
	}
	text, err := os.ReadFile(KeyFile(c))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return secret.New(strings.TrimSpace(plaintext.Decode(text))), err
}

func derive(key secret.Text, purpose string) []byte {
	sum := sha256.Sum256([]byte(purpose + "\x00" + key.Reveal()))
	return sum[:]
}

func fingerprint(key secret.Text) string { return fmt.Sprintf("%.6x", derive(key, "fingerprint")) }

// Check says how to mend a config that lacks the key with a fingerprint. None needs no key.
func Check(c config.Config, wanted string) error {
	switch have, err := key(c); {
	case wanted == "" || err == nil && fingerprint(have) == wanted:
		return nil
	case err != nil:
		return err
	case have.IsZero():
		return fmt.Errorf("the stored secrets need the key %s, and there is none here: set MESS_SECRET_KEY to it, or copy secret.key from the first daemon to %s", wanted, KeyFile(c))
	case c.SecretKey.IsZero():
		return fmt.Errorf("the stored secrets need the key %s, and %s holds another: put the right one there, or in MESS_SECRET_KEY", wanted, KeyFile(c))
	}
	return fmt.Errorf("the stored secrets need the key %s, and MESS_SECRET_KEY or secret_key is another: give the one that they were stored with", wanted)
}

// CheckSignup refuses a config with which strangers could sign up, and then store no secret.
func CheckSignup(c config.Config) error {
	have, err := key(c)
	if err == nil && have.IsZero() && !c.Store.IsZero() && c.TakesSignups() {
		return errors.New("signup on PostgreSQL needs a key for the tenants' secrets: give every replica the same MESS_SECRET_KEY, such as `openssl rand -hex 32` prints")
	}
	return err
}

// Vault seals and opens the secrets of one store.
type Vault struct {
	store  store.Store
	config config.Config

	mu sync.Mutex
	// aead is nil until the store is known to have the key's fingerprint.
	aead cipher.AEAD
}

// New fails if the store's secrets need another key than the config leads to.
func New(ctx context.Context, db store.Store, c config.Config) (*Vault, error) {
	v := &Vault{store: db, config: c}
	state, err := db.State(ctx, Tenant, FingerprintKey)
	wanted := string(state[FingerprintKey])
	if err != nil {
		return nil, err
	}
	if err := Check(c, wanted); err != nil {
		return nil, fmt.Errorf("%w. If it is lost, run `mess-relay backup FILE` and `mess-relay restore --replace --forget-key FILE`, which keeps every thread", err)
	}
	// Replicas agree on their key as they start, so that none finds out only at the first secret.
	if wanted != "" || !c.Store.IsZero() {
		if _, err := v.cipher(ctx); err != nil && !errors.Is(err, ErrNoKey) {
			return nil, err
		}
	}
	return v, nil
}

// cipher makes the key and stores its fingerprint, if this is the first secret.
func (v *Vault) cipher(ctx context.Context) (cipher.AEAD, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.aead != nil {
		return v.aead, nil
	}
	have, err := key(v.config)
	if err == nil && have.IsZero() {
		have, err = v.makeKey()
	}
	if err != nil {
		return nil, err
	}
	state, err := v.store.State(ctx, Tenant, FingerprintKey)
	wanted := string(state[FingerprintKey])
	if err == nil && wanted == "" {
		var first store.Committed
		first, err = v.store.Commit(ctx, Tenant, store.Swap(FingerprintKey, nil, []byte(fingerprint(have))))
		wanted = string(first.Result)
	}
	if err := cmp.Or(err, Check(v.config, wanted)); err != nil {
		return nil, err
	}
	block, _ := aes.NewCipher(derive(have, "seal")) // Its length is right.
	v.aead, err = cipher.NewGCMWithRandomNonce(block)
	return v.aead, err
}

func (v *Vault) makeKey() (secret.Text, error) {
	if !v.config.Store.IsZero() {
		return secret.Text{}, ErrNoKey
	}
	made := rand.Text() + rand.Text()
	file, err := os.OpenFile(KeyFile(v.config), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return secret.Text{}, err
	}
	_, err = fmt.Fprintln(file, made)
	return secret.New(made), errors.Join(err, file.Sync(), file.Close())
}

// Seal encrypts a value so that it opens only for the same owner, such as a tenant.
func (v *Vault) Seal(ctx context.Context, owner string, value []byte) ([]byte, error) {
	aead, err := v.cipher(ctx)
	if err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, value, []byte(owner)), nil
}

// ErrOtherKey is returned by Open for what is damaged, or was sealed with a key that has been given up.
var ErrOtherKey = errors.New("its secrets were stored with another key; enter them again")

// Open returns what Seal was given.
func (v *Vault) Open(ctx context.Context, owner string, sealed []byte) ([]byte, error) {
	aead, err := v.cipher(ctx)
	if errors.Is(err, ErrNoKey) {
		return nil, ErrOtherKey
	} else if err != nil {
		return nil, err
	}
	return open(aead, owner, sealed)
}

func open(aead cipher.AEAD, owner string, sealed []byte) ([]byte, error) {
	if sealed == nil {
		return nil, nil
	}
	value, err := aead.Open(nil, nil, sealed, []byte(owner))
	if err != nil {
		return nil, ErrOtherKey
	}
	return value, nil
}

// Shelf holds sealed values that belong to no tenant, such as a connection's installs.
type Shelf struct {
	vault  *Vault
	prefix string
}

// Shelf returns the one with a name.
func (v *Vault) Shelf(name string) Shelf { return Shelf{v, "shelf/" + name + "/"} }

// Get reads a value from the store. It is nil if there is none.
func (s Shelf) Get(ctx context.Context, key string) ([]byte, error) {
	key = s.prefix + key
	state, err := s.vault.store.State(ctx, Tenant, key)
	if err != nil || state[key] == nil {
		return nil, err
	}
	return s.vault.Open(ctx, key, state[key])
}

// Update replaces a value in one commit, or with nil removes it. change may run more than
// once. A value that was sealed with a key that has been given up counts as none.
func (s Shelf) Update(ctx context.Context, key string, change func(old []byte) ([]byte, error)) error {
	key = s.prefix + key
	aead, err := s.vault.cipher(ctx)
	if err != nil {
		return err
	}
	_, err = s.vault.store.Commit(ctx, Tenant, store.Write{StateKeys: []string{key}, Decide: func(now store.Snapshot) (store.Change, error) {
		old, _ := open(aead, key, now.State[key])
		next, err := change(old)
		if next != nil {
			next = aead.Seal(nil, nil, next, []byte(key))
		}
		return store.Change{State: map[string][]byte{key: next}}, err
	}})
	return err
}
