package hosts

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"messrelay/internal/hosts/settings"
	"messrelay/internal/terminal"
)

func (h *Host) setHooks(f *settings.File, c Connection) (err error) {
	for _, spec := range h.hooks {
		err = cmp.Or(err, setItem(f, h.hookGroup(spec, c.Program), c.Remove, h.withoutOurHooks(c.Program), "hooks", spec.event))
	}
	if h.allowRule != "" {
		withoutRule := func(rule any) any {
			if rule == h.allowRule {
				return nil
			}
			return rule
		}
		err = cmp.Or(err, setItem(f, h.allowRule, c.Remove, withoutRule, "permissions", "allow"))
	}
	return err
}

// setItem has a list hold item once, or with remove not at all. Each other item passes through
// strip, which takes out what an earlier run put there.
func setItem(f *settings.File, item any, remove bool, strip func(any) any, keys ...string) error {
	list, isList := f.Get(keys...).([]any)
	if !isList && f.Get(keys...) != nil {
		return fmt.Errorf("%s: %s must be a list; mend that and try again", f.Path, strings.Join(keys, "."))
	}
	var kept []any
	missing := !remove
	for _, other := range list {
		// An item that is right stays in its place, by which Codex remembers its trust.
		if missing && reflect.DeepEqual(other, item) {
			kept, missing = append(kept, other), false
		} else if rest := strip(other); rest != nil {
			kept = append(kept, rest)
		}
	}
	if missing {
		kept = append(kept, item)
	}
	if len(kept) == 0 && len(list) > 0 {
		return f.Set(nil, keys...)
	} else if len(kept) == 0 {
		return nil
	}
	return f.Set(kept, keys...)
}

func (h *Host) hookGroup(spec hookSpec, program string) settings.Table {
	command := terminal.Quote(filepath.ToSlash(program)) + " hook " + h.Name
	if runtime.GOOS != "windows" {
		command = "exec " + command // The hook's parent is then the host, which it watches.
	}
	handler := settings.Table{"type": "command", "command": command}
	if spec.waits {
		// The hook gives up first, and so withdraws its card.
		handler["timeout"] = float64((longestWait + time.Minute) / h.timeoutUnit)
	}
	if spec.rewakes {
		handler["asyncRewake"] = true
	}
	group := settings.Table{"hooks": []any{handler}}
	if spec.matcher != "" {
		group["matcher"] = spec.matcher
	}
	return group
}

func (h *Host) withoutOurHooks(program string) func(any) any {
	isOurs := func(handler any) bool {
		table, _ := handler.(settings.Table)
		command, _ := table["command"].(string)
		return strings.HasSuffix(command, " hook "+h.Name) && (strings.Contains(command, "mess-relay") || strings.Contains(command, filepath.Base(program)))
	}
	return func(item any) any {
		group, _ := item.(settings.Table)
		handlers, _ := group["hooks"].([]any)
		if !slices.ContainsFunc(handlers, isOurs) {
			return item
		}
		if handlers = slices.DeleteFunc(slices.Clone(handlers), isOurs); len(handlers) == 0 {
			return nil
		}
		group = maps.Clone(group)
		group["hooks"] = handlers
		return group
	}
}
