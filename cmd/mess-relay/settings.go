package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"messrelay/internal/configtext"
	"messrelay/internal/launch"
	"messrelay/internal/plaintext"
	"messrelay/internal/terminal"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

func settingsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "settings",
		Short: "Show and change a tenant's settings",
		Long: `Print the tenant's settings as YAML, with a mask for each secret. Those of a stored
tenant can be changed by its admin. A KEY is a path with dots, in which a number
picks from a list, counting from 1.`,
		Example: `  mess-relay settings
  mess-relay settings set channels.general.min_priority elevated
  mess-relay settings > lab.yaml; mess-relay settings apply lab.yaml`,
		Args: takes(cobra.NoArgs),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, _ []string) error {
			view, err := ops.Settings.Call(cmd.Context(), exchange, struct{}{})
			if err != nil {
				return err
			}
			return printResult(cmd, view, func(out *terminal.Screen) { showSettings(out, view) })
		}),
	}
	cmd.AddCommand(
		changingSettings(&cobra.Command{
			Use: "set KEY VALUE", Short: "Change one setting", Args: takes(cobra.ExactArgs(2)),
			Long: "Change one setting. VALUE is YAML, or - to read it from stdin, which keeps a secret out of the shell's history.",
			Example: `  mess-relay settings set executors.ana.quiet_hours '{start: "22:00", end: "07:00"}'
  mess-relay settings set routes.1 '{match: {capability: camera}, to: [ana]}'`,
		}, setOne),
		changingSettings(&cobra.Command{
			Use: "unset KEY", Short: "Remove one setting", Args: takes(cobra.ExactArgs(1)),
			Long: "Remove one setting, or all that is under it.", Example: "  mess-relay settings unset github",
		}, setOne),
		changingSettings(&cobra.Command{
			Use: "apply FILE", Short: "Replace all settings", Args: takes(cobra.ExactArgs(1)),
			Long: `Replace all settings by those of a file, or of stdin for -. A mask keeps its secret. If the
file says which version it was printed from, it is refused once they have changed.`,
			Example: "  mess-relay settings apply lab.yaml",
		}, applyFile),
	)
	return withJSON(cmd)
}

func showSettings(out *terminal.Screen, v admin.SettingsView) {
	if v.ReadOnly != "" {
		out.Linef("# Read-only: %s.", v.ReadOnly)
	} else {
		out.Linef("# Version %d", v.Version)
	}
	if why := v.Suspension.String(); why != "" {
		out.Linef("# Suspended, as %s.", why)
	}
	for line := range strings.Lines(settingsTree(v).YAML()) {
		out.Linef("%s", strings.TrimSuffix(line, "\n"))
	}
}

func settingsTree(v admin.SettingsView) (tree mess.Value) {
	_ = json.Unmarshal(v.Settings.JSON(), &tree) // It has just been encoded.
	return tree
}

// changingSettings completes a command that makes new settings, as text, of the present ones.
func changingSettings(cmd *cobra.Command, change func(*cobra.Command, *admin.SettingsView, []string) (string, error)) *cobra.Command {
	cmd.RunE = asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
		view, err := ops.Settings.Call(cmd.Context(), exchange, struct{}{})
		if err != nil {
			return err
		}
		text, err := change(cmd, &view, args)
		if err != nil {
			return err
		}
		quoted, _ := json.Marshal(text) // A string always encodes.
		if view, err = ops.ChangeSettings.Call(cmd.Context(), exchange, admin.SettingsChange{Version: view.Version, Settings: quoted}); err != nil {
			return err
		}
		return printResult(cmd, view, func(out *terminal.Screen) { out.Linef("Saved version %d of the settings.", view.Version) })
	})
	return withJSON(cmd)
}

var printedVersion = regexp.MustCompile(`(?m)^# Version (\d{1,9})\s*$`)

func applyFile(cmd *cobra.Command, view *admin.SettingsView, args []string) (string, error) {
	text, err := readSettings(cmd, args[0])
	if found := printedVersion.FindStringSubmatch(text); found != nil {
		view.Version, _ = strconv.Atoi(found[1]) // It is a few digits.
	}
	return text, err
}

// setOne removes the setting if there is no VALUE.
func setOne(cmd *cobra.Command, view *admin.SettingsView, args []string) (_ string, err error) {
	var value mess.Value
	if len(args) > 1 {
		text := args[1]
		if text == "-" {
			if text, err = readText(cmd.Context(), cmd.InOrStdin()); err != nil {
				return "", err
			}
		}
		if value, err = typedValue(text); err != nil {
			return "", err
		}
	}
	tree, err := withSetting(settingsTree(*view), strings.Split(args[0], "."), value)
	if err != nil {
		return "", fmt.Errorf("%s: %w", plaintext.Line(args[0]), err)
	}
	return string(tree.PlainJSON()), nil
}

// typedValue takes a list or a map as YAML, and all else as text, which may hold a # or a colon.
func typedValue(text string) (mess.Value, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return mess.Value{}, errors.New("the value is empty; `mess-relay settings unset` removes a setting")
	}
	if !strings.ContainsAny(text[:1], "[{") && !strings.Contains(text, "\n") {
		return mess.Text(text), nil
	}
	documents, err := mess.ParseDocuments([]byte(text))
	if err != nil || len(documents) != 1 {
		// The parser's own words may quote a secret.
		return mess.Value{}, errors.New("the value is not one piece of YAML; check its quotes and brackets")
	}
	return documents[0].Value, nil
}

// withSetting returns a tree with a value at a path. The zero value removes what is there.
func withSetting(tree mess.Value, path []string, value mess.Value) (mess.Value, error) {
	if len(path) == 0 {
		return value, nil
	}
	key := strings.TrimSpace(path[0])
	if n, err := strconv.Atoi(key); tree.Shape() == mess.ListShape || tree.IsZero() && err == nil {
		items := append(slices.Clone(tree.Items()), mess.Value{})
		if n < 1 || n > len(items) {
			return tree, fmt.Errorf("give a number from 1 to %d, where the last adds to the list", len(items))
		}
		items[n-1], err = withSetting(items[n-1], path[1:], value)
		return mess.List(slices.DeleteFunc(items, mess.Value.IsZero)...), err
	}
	fields := tree.Fields()
	i := slices.IndexFunc(fields, func(f mess.Field) bool { return f.Key == key })
	if i < 0 {
		i = slices.IndexFunc(fields, func(f mess.Field) bool { return configtext.FoldKey(f.Key) == configtext.FoldKey(key) })
	}
	if i >= 0 {
		key = fields[i].Key
	} else if value.IsZero() {
		return tree, errors.New("there is no such setting; `mess-relay settings` shows them")
	}
	inner, err := withSetting(tree.Get(key), path[1:], value)
	if inner.IsZero() {
		return tree.Without(key), err
	}
	return tree.With(key, inner), err
}
