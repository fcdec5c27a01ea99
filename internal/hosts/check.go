package hosts

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"messrelay/config"
)

// Check looks at a host's set-up. It has nothing to say of one that does not use the relay.
// With a warning the relay can be used, but not unattended.
func (h *Host) Check(ctx context.Context, env config.Env) (connected bool, warnings []string, err error) {
	present, err := h.server(env)
	if err != nil {
		return true, []string{err.Error()}, nil //nolint:nilerr // It may be a host that does not use the relay.
	}
	if !present.isRelay() {
		return false, nil, nil
	}
	fix := "run `mess-relay connect " + h.Name + "`"
	program, err := exec.LookPath(present.Command)
	if err != nil {
		return true, nil, fmt.Errorf("it starts %s, which is no program: %s", present.Command, fix)
	}

	// This shell's variables may differ from the server's on purpose.
	hostsOwn := func(name string) string {
		if strings.HasPrefix(name, "MESS_") {
			return ""
		}
		return env(name)
	}
	report, err := h.Connect(ctx, Connection{Program: program, Env: hostsOwn, DryRun: true})
	for _, f := range report.Files {
		warnings = append(warnings, fmt.Sprintf("%s is not as connect sets it (%s), so the agent may stop without asking anybody: %s", f.Path, f.Changes[0].Key, fix))
	}
	if h.check != nil && err == nil && len(warnings) == 0 {
		if problem := h.check(env); problem != "" {
			warnings = append(warnings, problem)
		}
	}
	if client, err := config.LoadClient(h.environment(hostsOwn, present)); err == nil {
		warnings = append(warnings, stateOf(client).missedWakes(h)...)
	}
	return true, warnings, err
}
