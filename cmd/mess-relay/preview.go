package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"messrelay/config"
	"messrelay/internal/drivers"
	"messrelay/internal/terminal"
	"messrelay/internal/terminal/preview"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/templates"
)

type previewResult struct {
	Cards []preview.Card `json:"cards"`
}

func previewCommand() *cobra.Command {
	var opts preview.Options
	var channel string
	platforms := drivers.All.Chats().Names()
	cmd := &cobra.Command{
		Use:   "preview [SAMPLE | FILE]",
		Short: "Print a card as each chat would get it",
		Long: `Print a card for each platform, in the tenant's templates, without a daemon or a
network. SAMPLE is "pending" unless you name another, or "all". FILE holds a MESS
message, and may be "-" for stdin. --json prints the payloads.`,
		Example: `  mess-relay preview
  mess-relay preview all --templates examples/templates/compact
  mess-relay preview request.yaml --platform slack --json`,
		Args: takes(cobra.MaximumNArgs(1)),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return sampleNames(), cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.Platform != "" && !slices.Contains(platforms, opts.Platform) {
				return usageError(cmd, errors.New("--platform must be "+config.Either(platforms)))
			}
			if err := previewSubject(cmd, firstOr(args, string(mess.Pending)), &opts); err != nil {
				return err
			}
			if err := previewWording(environment(cmd), channel, &opts); err != nil {
				return err
			}
			cards, err := preview.Cards(opts)
			if err != nil {
				return err
			}
			return printResult(cmd, previewResult{cards}, func(out *terminal.Screen) {
				for i, card := range cards {
					if i > 0 {
						out.Line()
					}
					card.Draw(out)
				}
			})
		},
	}
	cmd.Flags().StringArrayVar(&opts.Templates.Dirs, "templates", nil, "use this `folder` in place of the tenant's; may be repeated")
	cmd.Flags().StringVar(&channel, "channel", "", "add the templates of the channel with this `name`")
	cmd.Flags().StringVar(&opts.Platform, "platform", "", "only this `platform`: "+config.Either(platforms))
	completeFlag(cmd, "platform", platforms...)
	return withJSON(cmd)
}

func sampleNames() []string {
	names := []string{"all"}
	for _, sample := range templates.Samples() {
		names = append(names, sample.Name)
	}
	return names
}

func previewSubject(cmd *cobra.Command, name string, opts *preview.Options) (err error) {
	for _, sample := range templates.Samples() {
		if name == "all" || name == sample.Name {
			opts.Samples = append(opts.Samples, sample)
		}
	}
	if opts.Samples != nil {
		return nil
	}
	text, err := readInput(cmd, name)
	if errors.Is(err, fs.ErrNotExist) {
		return usageError(cmd, fmt.Errorf("%s is neither a file nor one of the samples %s", name, strings.Join(sampleNames(), ", ")))
	} else if err != nil {
		return err
	}
	opts.Message, err = mess.ReadFiles(text, inlineFile)
	return err
}

// previewWording picks the templates. With --templates and no --channel it can do without a config.
func previewWording(env config.Env, channel string, opts *preview.Options) error {
	client, err := config.LoadClient(env)
	if opts.Agent = client.AgentID; err != nil {
		return err
	}
	tenant, err := configuredTenant(env, client)
	if opts.Directory = relay.DirectoryOf(tenant); len(opts.Templates.Dirs) > 0 && channel == "" {
		return nil
	}
	if err != nil {
		return err
	}
	chosen, found := tenant.Channels[channel]
	if !found && channel != "" {
		return fmt.Errorf("the tenant has no channel %q: give a name from its channels in the config", channel)
	}
	if len(opts.Templates.Dirs) == 0 {
		opts.Templates.Dirs = []string{tenant.Templates}
	}
	opts.Templates.Dirs = slices.DeleteFunc(append(opts.Templates.Dirs, chosen.Templates), func(dir string) bool { return dir == "" })
	opts.Templates.Zone = tenant.Zone
	return nil
}
