package launch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/daemon/version"
	"messrelay/internal/drivers"
)

// plan is the daemon that a client wants.
type plan struct {
	settings map[string]string
	// why says what calls for a restart, or is empty.
	why string
	// ignored names the client's variables that have no effect, as it sends nothing.
	ignored []string
}

// plan compares the client with the last daemon, whose settings stand until
// `mess-relay stop`. It fails where the client's would send requests elsewhere.
func (l *local) plan(ctx context.Context, last rundir.Record, running bool) (plan, error) {
	wanted, changed := l.wanted(last.Settings)
	if len(last.Settings) == 0 {
		return plan{settings: wanted}, nil
	}
	p := plan{settings: last.Settings}
	if last.OnDemand && !l.hadTurn && l.Purpose != Reads && version.Current.NewerThan(last.Build) {
		p.why = "this client is a newer build"
	}
	served := running && !last.OnDemand
	if l.Purpose == Asks && !served {
		if other := l.otherChat(last.Settings); other != "" {
			return p, fmt.Errorf("%s is set in the daemon but not here, so requests would be posted there too: set it here, %s", other, otherFixes)
		}
	}
	if len(changed) == 0 {
		return p, nil
	}

	was, errWas := l.load(last.Settings)
	want, errWant := l.load(wanted)
	loaded := errWas == nil && errWant == nil
	refusal := conflict(changed, wanted, last, served)
	switch {
	// A default may be spelled out, or the config file may make a variable moot.
	case loaded && reflect.DeepEqual(was, want):
		return p, nil
	case l.Purpose != Asks && (slices.Contains(changed, "MESS_STORE") || loaded && !was.Store.Equal(want.Store)):
		return p, refusal
	case l.Purpose != Asks:
		p.ignored = changed
		return p, nil
	case served:
		return p, refusal
	case errWant != nil:
		return p, errWant
	case errWas != nil:
		return p, refusal
	case l.hadTurn && samePlaces(was, want):
		return p, nil
	}
	if err := l.mayChange(ctx, was, want, last, running); err != nil {
		if errors.Is(err, errNotOurs) {
			err = refusal
		}
		return p, err
	}
	return plan{settings: wanted, why: "this client has a new " + strings.Join(changed, ", ")}, nil
}

// wanted returns the kept settings with the client's on top, and the names of
// those that differ. The kept ones include those that the config file refers to.
func (l *local) wanted(kept map[string]string) (wanted map[string]string, changed []string) {
	wanted = map[string]string{}
	maps.Copy(wanted, kept)
	for _, name := range settingNames(kept) {
		mine := l.Env(name)
		if _, own := variable(name); own {
			mine = config.Normalize(drivers.All, name, mine)
		}
		if mine != "" && mine != kept[name] && name != "MESS_DIR" {
			wanted[name], changed = mine, append(changed, name)
		}
	}
	return wanted, changed
}

// settingNames lists the daemon's own variables, and any others in settings.
func settingNames(settings map[string]string) []string {
	names := slices.Collect(maps.Keys(settings))
	for _, v := range config.Variables(drivers.All) {
		names = append(names, v.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func variable(name string) (v config.Variable, own bool) {
	all := config.Variables(drivers.All)
	if i := slices.IndexFunc(all, func(v config.Variable) bool { return v.Name == name }); i >= 0 {
		return all[i], true
	}
	return config.Variable{Name: name, Secret: true}, false
}

// otherChat returns the variable of a channel that the daemon posts in, beside the
// one that this client names.
func (l *local) otherChat(kept map[string]string) string {
	chats := drivers.All.Chats()
	sharesOne := slices.ContainsFunc(chats, func(d channels.Driver) bool {
		mine := config.Normalize(drivers.All, d.ChannelVariable, l.Env(d.ChannelVariable))
		return mine != "" && mine == kept[d.ChannelVariable]
	})
	for _, other := range chats {
		channel := other.ChannelVariable
		if !sharesOne || kept[channel] == "" || l.Env(channel) != "" {
			continue
		}
		fewer := maps.Clone(kept)
		maps.DeleteFunc(fewer, func(name, _ string) bool { return slices.Contains(config.ChatVariables(other), name) })
		with, errWith := l.load(kept)
		without, errWithout := l.load(fewer)
		if errWith == nil && errWithout == nil && !samePlaces(with, without) {
			return channel
		}
	}
	return ""
}

const otherFixes = "or give this client a MESS_DIR of its own. To change it for every client, close the others, run `mess-relay stop` and try again"

func conflict(changed []string, wanted map[string]string, last rundir.Record, served bool) error {
	var differences []string
	for _, name := range changed {
		switch v, _ := variable(name); {
		case last.Settings[name] == "":
			differences = append(differences, name+" is set here but not in the daemon")
		case v.Secret:
			differences = append(differences, name+" is not the same here as in the daemon")
		default:
			differences = append(differences, fmt.Sprintf("%s is %s here but %s in the daemon", name, wanted[name], last.Settings[name]))
		}
	}
	all := strings.Join(differences, ", and ")
	if served {
		return fmt.Errorf("%s, which was started with `mess-relay serve` (pid %d): unset it here, or start that again with the same value", all, last.PID)
	}
	return fmt.Errorf("%s, which other clients share: unset it here, %s", all, otherFixes)
}

// load gives the config of a daemon that this client would start with settings.
func (l *local) load(settings map[string]string) (config.Config, error) {
	loaded, err := rundir.LoadConfig(l.daemonEnv(settings))
	return loaded.Config, err
}

// daemonEnv takes the daemon's own variables from settings alone. Of the others,
// the client fills in those that settings lack.
func (l *local) daemonEnv(settings map[string]string) config.Env {
	return func(name string) string {
		switch _, own := variable(name); {
		case name == "MESS_DIR":
			return l.messDir
		case own || settings[name] != "":
			return settings[name]
		}
		return l.Env(name)
	}
}
