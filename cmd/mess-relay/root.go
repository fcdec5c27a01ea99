package main

import (
	"github.com/spf13/cobra"

	"messrelay/internal/daemon/version"
)

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "mess-relay",
		Short: "Let AI agents ask people for things, in a chat",
		Long: `An agent asks over MCP for something that only a person can do. The request
appears as a card in a chat or the inbox, and the answer goes back to the agent.`,
		Example:       "  mess-relay ask \"Is the garage door closed?\"\n  mess-relay init\n  mess-relay connect claude",
		Version:       version.Current.Version,
		Args:          takes(noCommand),
		RunE:          showHelp,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().String("tenant", "", `the tenant to act in (default MESS_TENANT, else "default" or the only one)`)
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(
		askCommand(), waitCommand(), cancelCommand(), sendCommand(), // asking
		listCommand(), showCommand(), claimCommand(), replyCommand(), doneCommand(), declineCommand(), rejectCommand(), withdrawCommand(), openCommand(), // answering
		linkCommand(), awayCommand(), backCommand(), // coding agents
		connectCommand(), initCommand(), doctorCommand(), previewCommand(), manifestCommand(), routeCommand(), // setting up
		approveCommand(), refuseCommand(), tenantCommand(), inviteCommand(), settingsCommand(), tokenCommand(), resetKeyCommand(), journalCommand(), figuresCommand(), deliveriesCommand(), eraseCommand(), // supervising
		importCommand(), exportCommand(), backupCommand(), restoreCommand(), purgeCommand(), // moving data
		mcpCommand(), hookCommand(), serveCommand(), stopCommand(), versionCommand(), // running
	)
	checkBuiltIns(root)
	return root
}

// group completes a command that only has others under it.
func group(cmd *cobra.Command, under ...*cobra.Command) *cobra.Command {
	cmd.Args, cmd.RunE = takes(cobra.NoArgs), showHelp
	cmd.AddCommand(under...)
	return cmd
}

func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }
