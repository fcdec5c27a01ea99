package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/relay/admin"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
)

func tokenCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "token",
		Short: "Create, list and revoke tokens for remote agents and robots",
		Long: `A token lets a program on another machine use one tenant, under one name.
Managing them takes the daemon's own machine, or an admin's token.`,
		Example: "  mess-relay token create --name laptop --expires 30d",
	}, tokenCreateCommand(), tokenListCommand(), tokenRevokeCommand())
}

func tokenCreateCommand() *cobra.Command {
	var spec auth.TokenSpec
	cmd := &cobra.Command{
		Use:   "create --name NAME",
		Short: "Create a token, and print it once",
		Long: `Print a new token on stdout. Only its hash is kept, so it cannot be shown again.

An agent asks, and sees its own requests. An executor sees and answers everyone's.
An admin does both, approves requests, and manages tokens.`,
		Example: `  mess-relay token create --tenant home --name laptop --expires 30d
  mess-relay token create --name vacuum --role executor
  mess-relay token create --name prometheus --read-only`,
		Args: takes(cobra.NoArgs),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, _ []string) error {
			if spec.Name == "" {
				return usageError(cmd, errors.New("--name must say who will use the token"))
			}
			issued, err := ops.CreateToken.Call(cmd.Context(), exchange, spec)
			if err != nil {
				return usageIfInvalid(cmd, err)
			}
			about := fmt.Sprintf("Token %s for %s (%s), expires %s.", issued.ID, issued.Name, rights(issued.Token), terminal.MomentOr(issued.Expires, "never"))
			return printSecret(cmd, issued, issued.Secret, about)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&spec.Name, "name", "", "the `name` that its bearer acts under")
	flags.StringVar((*string)(&spec.Role), "role", "agent", "its `role`: agent, executor or admin")
	flags.BoolVar(&spec.ReadOnly, "read-only", false, "let it change nothing")
	flags.StringVar(&spec.ExpiresIn, "expires", "", "end it after this `duration`, such as 30d (default never)")
	completeFlag(cmd, "role", "agent", "executor", "admin")
	return withJSON(cmd)
}

func rights(t auth.Token) string {
	if t.ReadOnly {
		return string(t.Role) + ", read-only"
	}
	return string(t.Role)
}

func tokenListCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List tokens",
		Long:    "List a tenant's tokens and connected apps, oldest first. Their last use is known since the daemon started.",
		Example: "  mess-relay token list --tenant home",
		Args:    takes(cobra.NoArgs),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, _ []string) error {
			list, err := ops.Tokens.Call(cmd.Context(), exchange, struct{}{})
			if err != nil {
				return err
			}
			list.Tokens = slices.DeleteFunc(list.Tokens, func(t auth.Token) bool { return !all && !t.Revoked.IsZero() })
			return printResult(cmd, list, func(out *terminal.Screen) {
				if len(list.Tokens) == 0 {
					progress(cmd).Linef("No tokens. `mess-relay token create` makes one.")
					return
				}
				var rows [][]string
				for _, t := range list.Tokens {
					rows = append(rows, []string{t.ID, t.Name, rights(t), terminal.MomentOr(t.Created, ""), terminal.MomentOr(t.LastUsed, "-"), ending(t), appOf(t)})
				}
				out.Columns(strings.Fields("ID NAME ROLE CREATED USED EXPIRES APP"), rows)
			})
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "include revoked tokens")
	return withJSON(cmd)
}

func appOf(t auth.Token) string {
	if t.App == nil {
		return "-"
	}
	return fmt.Sprintf("%s at %s, granted by %s", t.App.Name, t.App.Host, t.App.GrantedBy)
}

func ending(t auth.Token) string {
	switch {
	case !t.Revoked.IsZero():
		return "revoked"
	case !t.Valid(time.Now()):
		return "expired"
	}
	return terminal.MomentOr(t.Expires, "never")
}

func tokenRevokeCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:     "revoke ID|NAME",
		Short:   "Revoke a token",
		Long:    "Revoke the token with an ID, or all with a name. Their open waits and streams end; their requests stay.",
		Example: "  mess-relay token revoke laptop",
		Args:    takes(cobra.ExactArgs(1), notBlank("the ID or name")),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
			revoked, err := ops.RevokeTokens.Call(cmd.Context(), exchange, admin.Revocation{IDOrName: args[0]})
			if err != nil {
				return err
			}
			return printResult(cmd, revoked, func(out *terminal.Screen) {
				for _, t := range revoked.Tokens {
					out.Linef("Revoked %s (%s).", t.ID, t.Name)
				}
			})
		}),
	})
}
