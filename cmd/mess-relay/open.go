package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/plaintext"
	"messrelay/internal/terminal"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/store"
)

func openCommand() *cobra.Command {
	var (
		wanted    auth.SignIn
		name      string
		noBrowser bool
	)
	cmd := &cobra.Command{
		Use:   "open [REF]",
		Short: "Sign in to the web inbox, on this machine or a phone",
		Long: `Print a link that signs one browser in to the web inbox, and open it if this is
a desktop's terminal. With a REF it leads straight to that request, and with
--console to the pages that look after the tenant.

With --lan, or a public_url in the config, a QR code is printed for a phone.`,
		Example: `  mess-relay open
  mess-relay open 2026-03-01-001
  mess-relay open --lan --as ana
  mess-relay open --console`,
		Args:              takes(cobra.MaximumNArgs(1)),
		ValidArgsFunction: completeRefs(store.Open),
		RunE: func(cmd *cobra.Command, args []string) error {
			wanted.LAN = wanted.LAN || wanted.LANAddress != ""
			wanted.Approves = wanted.Approves || name == ""
			exchange, err := openExchange(cmd, launch.Options{Owner: true, Name: name})
			if err != nil {
				return err
			}
			defer exchange.Close()
			if wanted.Ref, err = orNewest(cmd.Context(), exchange, firstOr(args, "")); err != nil {
				return err
			}
			link, err := ops.SignIn.Call(cmd.Context(), exchange, wanted)
			if err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return terminal.WriteJSON(cmd.OutOrStdout(), link)
			}
			if err := printSignIn(cmd.OutOrStdout(), cmd.ErrOrStderr(), link); err != nil {
				return err
			}
			if noBrowser || wanted.LAN || !onDesktop() {
				return nil
			}
			// The browser gets a link of its own, so that the printed one stays good.
			if link, err = ops.SignIn.Call(cmd.Context(), exchange, wanted); err != nil {
				return err
			}
			if err := startBrowser(cmd.Context(), link.URL); err != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "No browser started (%v), so open the link yourself.\n", err)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.Var((*personName)(&name), "as", "the executor or name to act as (default your user name)")
	flags.BoolVar(&wanted.LAN, "lan", false, "let a phone on the same network reach the inbox, over plain HTTP")
	flags.StringVar(&wanted.LANAddress, "lan-address", "", "like --lan, on this private `IP` address of the machine")
	flags.BoolVar(&wanted.Approves, "admin", false, "with --as, let them approve held requests too")
	flags.BoolVar(&wanted.Console, "console", false, "sign in as an admin, and lead to the console")
	flags.BoolVar(&noBrowser, "no-browser", false, "only print the link")
	return withJSON(cmd)
}

const lanAdvice = `
The inbox, and nothing else, is now open on this network. It is plain HTTP: use it
only on a network that you trust. Phones share a location only over HTTPS, which
needs a public_url. The daemon leaves the network within a minute of the last
such link or sign-in ending; to end yours, choose "Sign out on every device".
If the phone cannot connect, check its Wi-Fi and this machine's firewall.
`

// printSignIn keeps stdout to the link, for scripts.
func printSignIn(stdout, stderr io.Writer, link auth.SignInLink) error {
	if link.Reach != auth.ReachLocal {
		terminal.NewScreen(stderr).QR(link.URL)
	}
	if _, err := fmt.Fprintln(stdout, plaintext.Line(link.URL)); err != nil {
		return err
	}
	fmt.Fprintf(stderr, "This link works once, until %s. It signs a browser in as %s for %d days.\n",
		link.Expires.Local().Format("15:04"), plaintext.Line(link.As.String()), link.Days)
	if link.Reach == auth.ReachLAN {
		fmt.Fprint(stderr, lanAdvice)
	}
	return nil
}
