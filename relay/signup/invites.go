package signup

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jonboulle/clockwork"

	"messrelay/config"
	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/store"
)

// Invite lets one server sign up where a connection has signup: invite.
type Invite struct {
	// ID is the start of the code's hash.
	ID      string    `json:"id"`
	Note    string    `json:"note,omitempty"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	// Code is set only when the invite is made.
	Code string `json:"code,omitempty"`
}

// Invitation asks for an Invite.
type Invitation struct {
	// Note reminds the operator whom it is for.
	Note string `json:"note,omitempty"`
	// ExpiresIn is a duration, and 7d unless given.
	ExpiresIn string `json:"expires_in,omitempty"`
}

type storedInvite struct {
	Invite
	Hash string `json:"sha256"`
	// ReservedFor is the server that has given the code, and has yet to become a tenant.
	ReservedFor config.Home `json:"reserved_for,omitzero"`
}

const (
	invitePrefix = "invite/"
	// codeLength makes 80 bits, and fits in a Telegram link beside a chat's ID.
	codeLength = 16
	maxNote    = 200
)

// inviteHash takes a code as people paste it: in any case, and with quotes or spaces.
func inviteHash(code string) string {
	return auth.Digest(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToUpper(r)
		}
		return -1
	}, code))
}

func inviteID(code string) string { return inviteHash(code)[:12] }

// Invites keeps the unused ones.
type Invites struct {
	Store store.Store
	Clock clockwork.Clock
}

// Create makes an invite, and forgets those that have expired.
func (v Invites) Create(ctx context.Context, wanted Invitation) (Invite, error) {
	life, err := mess.ParseDuration(cmp.Or(wanted.ExpiresIn, "7d"))
	switch {
	case err != nil || life <= 0:
		return Invite{}, mess.Refuse(mess.Invalid, "an invite cannot expire in %s; give a duration such as 12h or 30d", plaintext.Printable(wanted.ExpiresIn))
	case len([]rune(wanted.Note)) > maxNote:
		return Invite{}, mess.Refuse(mess.Invalid, "the note is over %d characters; shorten it", maxNote)
	}
	_, expired, err := v.read(ctx)
	if err != nil {
		return Invite{}, err
	}
	code, now := rand.Text()[:codeLength], v.Clock.Now().UTC().Truncate(time.Second)
	invite := Invite{ID: inviteID(code), Note: wanted.Note, Created: now, Expires: now.Add(life)}
	state := map[string][]byte{}
	for _, key := range expired {
		state[key] = nil
	}
	state[invitePrefix+invite.ID], _ = json.Marshal(storedInvite{Invite: invite, Hash: inviteHash(code)}) // A plain struct always encodes.
	_, err = v.Store.Commit(ctx, reserved, store.Change{State: state}.Write())
	invite.Code = code
	return invite, err
}

// List returns those that still work, oldest first.
func (v Invites) List(ctx context.Context) ([]Invite, error) {
	live, _, err := v.read(ctx)
	slices.SortFunc(live, func(a, b Invite) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return live, err
}

func (v Invites) read(ctx context.Context) (live []Invite, expiredKeys []string, _ error) {
	state, err := v.Store.State(ctx, reserved, invitePrefix)
	live = []Invite{}
	for key, data := range state {
		if invite, works := v.decode(data); works {
			live = append(live, invite.Invite)
		} else {
			expiredKeys = append(expiredKeys, key)
		}
	}
	return live, expiredKeys, err
}

func (v Invites) decode(data []byte) (invite storedInvite, works bool) {
	works = json.Unmarshal(data, &invite) == nil && v.Clock.Now().Before(invite.Expires)
	return invite, works
}

var errNoInvite = mess.Refuse(mess.NotFound, "there is no unused invite with that ID; `mess-relay invite list` shows them")

// Revoke ends an invite.
func (v Invites) Revoke(ctx context.Context, id string) (ended Invite, _ error) {
	err := v.change(ctx, strings.ToLower(strings.TrimSpace(id)), func(invite storedInvite) ([]byte, error) {
		ended = invite.Invite
		return nil, nil
	})
	return ended, err
}

// reserve ties a code to a server, which may then try again if its sign-up fails.
func (v Invites) reserve(ctx context.Context, code string, home config.Home) error {
	return v.change(ctx, inviteID(code), func(invite storedInvite) ([]byte, error) {
		if invite.Hash != inviteHash(code) || cmp.Or(invite.ReservedFor, home) != home {
			return nil, errNoInvite
		}
		invite.ReservedFor = home
		return json.Marshal(invite)
	})
}

func (v Invites) change(ctx context.Context, id string, next func(storedInvite) ([]byte, error)) error {
	key := invitePrefix + id
	_, err := v.Store.Commit(ctx, reserved, store.Write{StateKeys: []string{key}, Decide: func(found store.Snapshot) (store.Change, error) {
		invite, works := v.decode(found.State[key])
		if !works {
			return store.Change{}, errNoInvite
		}
		data, err := next(invite)
		return store.Change{State: map[string][]byte{key: data}}, err
	}})
	return err
}
