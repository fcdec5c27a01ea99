package mail

import (
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"messrelay/mess"
	"messrelay/relay/auth"
)

// agent is a registration. Its JSON is stored.
type agent struct {
	Agent
	ID      string `json:"id"`
	KeyHash []byte `json:"key_hash,omitempty"`
	// Actors are the callers who may act as it.
	Actors []string `json:"actors"`
	// Resets counts those of its key. Each ends the sessions before it.
	Resets int `json:"resets,omitempty"`
}

func (a agent) exists() bool { return a.ID != "" }

// session is the agent that a connection has registered as. It stays when that agent is
// removed, so that the connection can be told.
type session struct {
	Name   string `json:"name"`
	ID     string `json:"id"`
	Resets int    `json:"resets,omitempty"`
}

func (a agent) session() session { return session{a.Name, a.ID, a.Resets} }

// mayBind reports whether the connection may act under a name. One that several
// clients share keeps its own, or each would read the mail of whichever registered last.
func (o *Service) mayBind(name string) bool {
	return o.caller.Connection != "" || fold(name) == fold(o.caller.Actor.ID)
}

// bound returns what the connection has registered as, given what is stored for it.
func (o *Service) bound(stored session) session {
	if !o.mayBind(stored.Name) {
		return session{}
	}
	return stored
}

func (o *Service) mayActAs(a agent) bool { return slices.Contains(a.Actors, o.caller.Actor.ID) }

// hashKey is slow, because keys are made up by models. The ID salts it.
func hashKey(key, agentID string) ([]byte, error) {
	const rounds = 60_000
	if key == "" {
		return nil, nil
	}
	return pbkdf2.Key(sha256.New, key, []byte(agentID), rounds, sha256.Size)
}

func (a agent) opensWith(hash []byte) bool {
	return a.HasKey && subtle.ConstantTimeCompare(a.KeyHash, hash) == 1
}

func (o *Service) lookUp(ctx context.Context, name string) (agent, error) {
	if !utf8.ValidString(name) || len(name) > 4*longestName || strings.ContainsRune(name, 0) {
		return agent{}, nil
	}
	return load[agent](ctx, o.Planner, agentKey(name))
}

// self returns the agent that the caller acts as.
func (o *Service) self(ctx context.Context) (agent, error) {
	if err := o.caller.May(auth.UseMail); err != nil {
		return agent{}, err
	}
	s, err := load[session](ctx, o.Planner, o.sessionKey())
	if err != nil {
		return agent{}, err
	}
	if s = o.bound(s); s.ID != "" {
		a, err := o.lookUp(ctx, s.Name)
		if err == nil && (a.session() != s || !o.mayActAs(a)) {
			err = unregistered(s.Name)
		}
		return a, err
	}
	a, err := o.lookUp(ctx, o.caller.Actor.ID)
	switch {
	case err != nil || o.mayActAs(a):
		return a, err
	case !o.caller.Can(auth.Write):
		// An agent that nobody can write to, with nothing to read but the rooms.
		return agent{Agent: Agent{Name: o.caller.Actor.ID}, ID: "-"}, nil
	}
	return o.register(ctx, Registration{Name: o.caller.Actor.ID}, false)
}

func unregistered(name string) error {
	return mess.Refuse(mess.Forbidden, "this connection is no longer registered as %s; call register", name)
}

// current reads the caller's agent again inside a write.
func (d *draft) current(me agent) (agent, error) {
	if now := get[agent](d, agentKey(me.Name)); now.ID == me.ID {
		return now, nil
	}
	return me, unregistered(me.Name)
}

const (
	longestName = 64
	// nameLetters are all that a mention can hold.
	nameLetters = `[\pL\pN][\pL\pM\pN._-]*`
	shortestKey = 8
	longestKey  = 256
)

var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + nameLetters + `$`) })

// RegisterAgent makes the connection act as an agent. A zero Registration only returns the
// one that it acts as.
func (o *Service) RegisterAgent(ctx context.Context, r Registration) (Agent, error) {
	if r.Name = strings.TrimSpace(r.Name); r.Name+r.Bio+r.Secret == "" {
		me, err := o.self(ctx)
		return me.Agent, err
	}
	if err := o.caller.May(auth.UseMail); err != nil {
		return Agent{}, err
	}
	switch own := fold(r.Name) == fold(o.caller.Actor.ID); {
	case !own && (!plainName().MatchString(r.Name) || utf8.RuneCountInString(r.Name) > longestName):
		return Agent{}, mess.Refuse(mess.Invalid, "%.80q cannot be a name; use up to %d letters, digits, dots, dashes and underscores", r.Name, longestName)
	case !o.mayBind(r.Name):
		return Agent{}, mess.Refuse(mess.Invalid, "every client of this token would become %s; to register this one alone, "+
			"send a value of its own in the header Mess-Connection, with this call and all later ones", r.Name)
	case r.Secret != "" && (len(r.Secret) < shortestKey || len(r.Secret) > longestKey):
		return Agent{}, mess.Refuse(mess.Invalid, "a key must have %d to %d characters", shortestKey, longestKey)
	}
	if err := checkProfile("bio", r.Bio); err != nil {
		return Agent{}, err
	}
	me, err := o.register(ctx, r, true)
	return me.Agent, err
}

func checkProfile(what, text string) error {
	if length := utf8.RuneCountInString(text); length > MaxProfile {
		return mess.Refuse(mess.OverLimit, "the %s has %d characters, and the limit is %d; shorten it", what, length, MaxProfile)
	}
	return nil
}

// register makes an agent or takes one over. With bind, the connection acts as that agent
// from now on; without, it goes on acting under the caller's own name.
func (o *Service) register(ctx context.Context, r Registration, bind bool) (agent, error) {
	known, err := o.lookUp(ctx, r.Name)
	if err != nil {
		return known, err
	}
	id := known.ID
	if !known.exists() {
		if err := o.checkNewName(ctx, r.Name); err != nil {
			return known, err
		}
		id = rand.Text()
	}
	hash, err := hashKey(r.Secret, id)
	if err != nil {
		return known, err
	}
	key := agentKey(r.Name)
	return commit[agent](ctx, o, "register", "", writing([]string{key, o.sessionKey()}, func(d *draft) error {
		a := get[agent](d, key)
		if !a.exists() {
			a = agent{Agent: Agent{Name: r.Name, Registered: o.Now()}, ID: id, Actors: []string{o.caller.Actor.ID}}
		}
		if a.ID != id && hash != nil {
			return mess.Refuse(mess.Forbidden, "%s was registered by someone else just now; try again", a.Name)
		}
		if err := o.admit(&a, hash, o.bound(get[session](d, o.sessionKey())) == a.session()); err != nil {
			return err
		}
		if hash != nil {
			a.KeyHash, a.HasKey = hash, true
		}
		if r.Bio != "" {
			a.Bio = r.Bio
		}
		if set(d, key, a); bind {
			set(d, o.sessionKey(), a.session())
		}
		a.KeyHash = nil
		return setResult(d, a)
	}))
}

// admit is the one rule for who may become an agent that exists. hash is of the key that the
// caller gave, and isAlready is set if its connection already acts as the agent.
func (o *Service) admit(a *agent, hash []byte, isAlready bool) error {
	isNamesake := func(actor string) bool { return fold(actor) == fold(a.Name) }
	switch own := isNamesake(o.caller.Actor.ID); {
	case o.mayActAs(*a) && (!a.HasKey || own || isAlready):
	case a.opensWith(hash):
		if !o.mayActAs(*a) {
			a.Actors = append(a.Actors, o.caller.Actor.ID)
		}
	case own && !a.HasKey && !slices.ContainsFunc(a.Actors, isNamesake):
		// The operator gave the caller this name, which outranks having picked it.
		a.Actors = []string{o.caller.Actor.ID}
	case a.HasKey:
		return mess.Refuse(mess.Forbidden, "the name %s is taken, and needs its key; register with that or under another name, or have an admin reset it", a.Name)
	default:
		return mess.Refuse(mess.Forbidden, "the name %s is taken; register under another", a.Name)
	}
	return nil
}

func (o *Service) checkNewName(ctx context.Context, name string) error {
	if err := o.auth.CheckMailName(ctx, o.caller, name); err != nil {
		return err
	}
	all, err := o.Store.State(ctx, o.Name, agentsPrefix)
	if err == nil && len(all) >= MaxAgents {
		return mess.Refuse(mess.OverLimit, "this tenant may have %d agents; unregister some", MaxAgents)
	}
	return err
}

// UnregisterAgent removes an agent. An admin needs no key.
func (o *Service) UnregisterAgent(ctx context.Context, r Registration) (Agent, error) {
	leaving, err := o.selfOr(ctx, r.Name)
	if err != nil {
		return Agent{}, err
	}
	hash, err := hashKey(r.Secret, leaving.ID)
	if err != nil {
		return Agent{}, err
	}
	belongings, err := belongingsOf(ctx, o.Planner, leaving)
	if err != nil {
		return Agent{}, err
	}
	return commit[Agent](ctx, o, "unregister", "", writing([]string{agentKey(leaving.Name), o.sessionKey()}, func(d *draft) error {
		a, err := d.current(leaving)
		if err != nil {
			return err
		}
		bound := o.bound(get[session](d, o.sessionKey()))
		isSelf := o.mayActAs(a) && (bound == a.session() || bound.ID == "" && fold(a.Name) == fold(o.caller.Actor.ID))
		if allowed := isSelf || o.caller.Can(auth.Administer) || a.opensWith(hash) || o.mayActAs(a) && !a.HasKey; !allowed {
			return mess.Refuse(mess.Forbidden, "%s is not yours to remove; give its key, or ask the relay's owner", a.Name)
		}
		d.remove(belongings...)
		if isSelf {
			// Otherwise the next call would register the caller's name again.
			set(d, o.sessionKey(), a.session())
		}
		return setResult(d, a.Agent)
	}))
}

func (o *Service) selfOr(ctx context.Context, name string) (agent, error) {
	if name == "" {
		return o.self(ctx)
	}
	return o.named(ctx, name)
}

// SetStatus sets the status of the caller's agent.
func (o *Service) SetStatus(ctx context.Context, status Status) (Agent, error) {
	if err := checkProfile("status", status.Text); err != nil {
		return Agent{}, err
	}
	me, err := o.self(ctx)
	if err != nil {
		return Agent{}, err
	}
	return commit[Agent](ctx, o, "set_status", "", writing([]string{agentKey(me.Name)}, func(d *draft) error {
		a, err := d.current(me)
		if err != nil {
			return err
		}
		a.Status = status.Text
		set(d, agentKey(a.Name), a)
		return setResult(d, a.Agent)
	}))
}
