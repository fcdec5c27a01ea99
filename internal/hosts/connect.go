package hosts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"messrelay/config"
	"messrelay/internal/drivers"
	"messrelay/internal/hosts/settings"
)

// Connection is how a host is to be set up.
type Connection struct {
	// Program is the full path of mess-relay.
	Program string
	Env     config.Env
	// Remove undoes the set-up, and DryRun only says what would change.
	Remove, DryRun bool
}

// Report is what Connect did, or would do.
type Report struct {
	Host  string     `json:"host"`
	Files []FileEdit `json:"files"`
	// Steps are left to the user.
	Steps []string `json:"steps"`
}

// FileEdit is what changes in one file.
type FileEdit struct {
	Path    string            `json:"path"`
	Changes []settings.Change `json:"changes"`
}

// passedOn are the variables that the server gets from the user's shell, which desktop apps
// and Codex would not give it.
var passedOn = []string{"MESS_AGENT_ID", "MESS_DIR", "MESS_CONFIG", "MESS_TENANT", "MESS_TOOLSETS", "MESS_URL"}

// Connect makes the host's settings what c asks for. A mistake in any file changes none.
func (h *Host) Connect(ctx context.Context, c Connection) (Report, error) {
	report := Report{Host: h.Name, Files: []FileEdit{}, Steps: []string{}}
	if _, err := os.UserHomeDir(); err != nil {
		return report, err
	}
	present, err := h.server(c.Env)
	if err != nil {
		return report, err
	}
	if present.URL+present.HTTPURL != "" && !c.Remove {
		return report, fmt.Errorf("%s already reaches a server named %s over HTTP; remove that, and give MESS_URL and MESS_TOKEN to this command", h.Title, serverName)
	}
	want := h.wanted(c, present)
	naming := h.chooseAgentName(&want, present, c.Env)
	files, err := h.edit(c, want, present)
	if err != nil {
		return report, err
	}
	for _, f := range files {
		if _, err := f.Text(); err != nil {
			return report, err
		}
		if changes := f.Changes(); len(changes) > 0 {
			report.Files = append(report.Files, FileEdit{f.Path, withoutSecrets(changes)})
		}
	}
	if len(report.Files) > 0 && !c.Remove {
		report.Steps = slices.Concat(naming, h.steps)
	} else if h.check != nil && !c.Remove && h.check(c.Env) != "" {
		report.Steps = h.steps[len(h.steps)-1:]
	}
	if c.DryRun || len(report.Files) == 0 {
		return report, nil
	}

	// The host's own command knows how to write beside a host that is running.
	if err := h.runOwnCommand(ctx, c, want, present); err != nil {
		return report, err
	}
	if files, err = h.edit(c, want, present); err != nil {
		return report, err
	}
	for i, f := range files {
		if err := f.Save(i == 0 && want.Env["MESS_TOKEN"] != ""); err != nil {
			return report, err
		}
	}
	return report, nil
}

func (h *Host) wanted(c Connection, present server) server {
	want := server{Command: c.Program, Args: []string{"mcp"}, Env: map[string]string{}}
	maps.Copy(want.Env, present.Env)
	for _, name := range append(passedOn, "MESS_TOKEN") {
		if value := config.Normalize(drivers.All, name, c.Env(name)); value != "" {
			want.Env[name] = value
		}
	}
	return want
}

func (h *Host) runOwnCommand(ctx context.Context, c Connection, want, present server) error {
	var args []string
	if c.Remove && present.isRelay() {
		args = h.remove
	} else if !c.Remove && present.Command == "" && h.add != nil {
		args = h.add(want)
	}
	// An editor's extension brings the host without its command.
	if _, missing := exec.LookPath(h.Name); missing != nil || args == nil {
		return nil //nolint:nilerr // The files are then edited directly.
	}
	if out, err := exec.CommandContext(ctx, h.Name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("`%s %s` failed (%w): %s", h.Name, strings.Join(args[:2], " "), err, strings.TrimSpace(string(out)))
	}
	return nil
}

// envFlags leaves out the token, which others could read in a list of processes.
func (s server) envFlags() (flags []string) {
	for _, name := range passedOn {
		if s.Env[name] != "" {
			flags = append(flags, "--env", name+"="+s.Env[name])
		}
	}
	return flags
}

// edit returns the host's files with the changes made but not saved, the servers' first.
func (h *Host) edit(c Connection, want, present server) ([]*settings.File, error) {
	serversPath, hooksPath := h.files(c.Env)
	servers, err := settings.Open(serversPath)
	switch {
	case err != nil:
	case !c.Remove:
		err = h.setServer(servers, want)
	case present.isRelay():
		err = servers.Set(nil, h.serversKey, serverName)
	}
	if err != nil || !h.HasHooks() {
		return []*settings.File{servers}, err
	}
	files, hooks := []*settings.File{servers}, servers
	if hooksPath != serversPath {
		if hooks, err = settings.Open(hooksPath); err != nil {
			return nil, err
		}
		files = append(files, hooks)
	}
	return files, h.setHooks(hooks, c)
}

func (h *Host) setServer(f *settings.File, want server) (err error) {
	values := settings.Table{"command": want.Command, "args": []any{"mcp"}}
	maps.Copy(values, h.serverOptions)
	for key, value := range values {
		err = cmp.Or(err, f.Set(value, h.serversKey, serverName, key))
	}
	for name, value := range want.Env {
		err = cmp.Or(err, f.Set(value, h.serversKey, serverName, "env", name))
	}
	return err
}

// withoutSecrets blanks the value of each variable that is not known to be harmless.
func withoutSecrets(changes []settings.Change) []settings.Change {
	for i, c := range changes {
		_, name, isVariable := strings.Cut(c.Key, ".env.")
		if isVariable && !slices.Contains(passedOn, name) || strings.Contains(c.Key, "headers.") {
			changes[i].Value = ""
		}
	}
	return changes
}
