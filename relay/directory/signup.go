package directory

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
)

// Signup is what a platform vouches for when an admin of a place asks for a tenant.
type Signup struct {
	// Name is for a new tenant.
	Name  string
	Home  config.Home
	Title string
	// Channel is where they asked, and Admin their account. Only the ID and the Name are read.
	Channel, Admin config.Proof
}

// SignUp makes the tenant of a home with its first channel. If there is one, it adds the
// channel, and counts as the bot's return.
func (d *Directory) SignUp(ctx context.Context, s Signup) (r Record, created bool, err error) {
	if err := d.Refresh(ctx); err != nil {
		return r, false, err
	}
	name := cmp.Or(d.nameAt(s.Home), tenantName(s.Name))
	s.Channel.Connection, s.Channel.Kind = s.Home.Connection, config.ChannelProof
	s.Admin.Connection, s.Admin.Kind = s.Home.Connection, config.AccountProof
	err = d.write(ctx, name, func(old *stored) (_ *Record, err error) {
		switch created = !old.exists(); {
		case defines(d.Current().FromFile, name), !created && old.Home != s.Home, created && d.homes[s.Home] != "":
			return nil, errNameTaken
		case created:
			r, err = d.begin(ctx, name, old, true)
			r.Home, r.Limits = s.Home, d.Current().SignupLimits
		case old.Suspension.Reason != "":
			return nil, Suspended(name, old.Suspension.String())
		default:
			r = old.copy()
		}
		if err != nil {
			return nil, err
		}
		return &r, d.edit(ctx, &r, func(r *Record) error {
			r.Title, r.Suspension = cmp.Or(s.Title, r.Title), Suspension{}
			r.AddChannel(s.Channel)
			r.Prove(s.Admin)
			return nil
		})
	})
	return r, created && err == nil, err
}

var errNameTaken = mess.Refuse(mess.Forbidden, "the name that this tenant would get is in use; ask the relay's operator")

// Suspended is the refusal of what a suspended tenant may not do.
func Suspended(name, why string) error {
	return mess.Refuse(mess.Forbidden, "the tenant %s is suspended, as %s", name, why)
}

// AddChannel proves a channel, and adds it to the settings unless they have it.
func (r *Record) AddChannel(p config.Proof) {
	r.Prove(p)
	r.Settings.AddChannel(p)
}

// maxProofs bounds a record, as every member of a large server may sign in.
const maxProofs = 1000

// Prove adds a proof. Past the bound, the account that was proved first and is not in use is forgotten.
func (r *Record) Prove(p config.Proof) {
	switch i := r.Proofs.Index(p); {
	case p.ID == "":
	case i >= 0:
		p.Name = cmp.Or(p.Name, r.Proofs[i].Name)
		r.Proofs[i] = p
	default:
		r.Proofs = append(r.Proofs, p)
	}
	if len(r.Proofs) > maxProofs {
		settings := string(r.Settings.JSON())
		if i := slices.IndexFunc(r.Proofs, func(p config.Proof) bool { return !strings.Contains(settings, `"`+p.ID+`"`) }); i >= 0 {
			r.Proofs = slices.Delete(r.Proofs, i, i+1)
		}
	}
}

// Prove records that a channel or an account belongs to a tenant. It does nothing for a tenant
// of the file, whose admin changes no settings.
func (d *Directory) Prove(ctx context.Context, name string, p config.Proof) error {
	if r, _ := d.Get(name); slices.Contains(r.Proofs, p) || defines(d.Current().FromFile, name) {
		return nil
	}
	_, err := d.update(ctx, name, func(r *Record) error { r.Prove(p); return nil })
	return err
}

// SetPresence suspends or resumes the tenant of a home, if there is one. Only Removed starts the
// time until it is erased, and only Present stops that. It costs nothing where there is no news.
func (d *Directory) SetPresence(ctx context.Context, home config.Home, bot channels.Presence) error {
	if r, _ := d.Find(home); bot == channels.Present && !r.Suspension.WithoutBot() {
		return nil
	}
	if err := d.Refresh(ctx); err != nil || d.nameAt(home) == "" {
		return err
	}
	_, err := d.update(ctx, d.nameAt(home), func(r *Record) error {
		s, now := &r.Suspension, d.Clock.Now().UTC()
		s.AbsentSince, s.InstallURL = cmp.Or(s.AbsentSince, now), d.Current().PublicURL+"/install/"+home.Connection
		switch {
		case bot == channels.Present:
			*s = Suspension{Reason: s.Reason}
		case bot == channels.Removed && s.EraseAt.IsZero():
			s.EraseAt = now.Add(KeptAfterRemoval)
		}
		return nil
	})
	return err
}
