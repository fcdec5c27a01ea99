package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"messrelay/config"
	"messrelay/internal/launch"
)

// environment is the process's, with the flags that stand for variables on top.
func environment(cmd *cobra.Command) config.Env {
	env := config.Env(os.Getenv)
	return env.With("MESS_TENANT", cmp.Or(cmd.Flag("tenant").Value.String(), env("MESS_TENANT")))
}

// openExchange gives a command the relay, as the caller that who describes. The
// daemon starts with the first call. Close the Exchange when done.
func openExchange(cmd *cobra.Command, who launch.Options) (*launch.Exchange, error) {
	who.Env, who.Log, who.Purpose = environment(cmd), newLog(cmd.ErrOrStderr()), purpose(cmd)
	return launch.New(who)
}

// purpose tells launch what the command wants a daemon for.
func purpose(cmd *cobra.Command) launch.Purpose {
	switch cmd.Name() {
	case "mcp", "ask", "send", "import":
		return launch.Asks
	case "list", "show", "wait", "open", "export", "journal", "deliveries":
		return launch.Reads
	}
	return launch.Acts
}

// asOwner makes the RunE of a command that calls the relay as the person at this machine.
func asOwner(run func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		exchange, err := openExchange(cmd, launch.Options{Owner: true})
		if err != nil {
			return err
		}
		defer exchange.Close()
		return run(cmd, exchange, args)
	}
}

// configuredTenant reads a client's tenant from the config, for a command that
// needs no daemon.
func configuredTenant(env config.Env, client config.Client) (config.Tenant, error) {
	cfg, err := launch.Config(env)
	if err := cmp.Or(err, cfg.Refused); err != nil {
		return config.Tenant{}, err
	}
	name := cmp.Or(client.Tenant, cfg.Implied())
	tenant, found := cfg.Tenants[name]
	if cfg.Mistakes[name] != nil {
		return tenant, cfg.Mistakes[name]
	}
	if !found {
		return tenant, fmt.Errorf("set --tenant to one of %s", strings.Join(cfg.Names(), ", "))
	}
	return tenant, nil
}
