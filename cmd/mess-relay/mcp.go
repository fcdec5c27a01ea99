package main

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"

	"messrelay/config"
	"messrelay/internal/daemon/version"
	"messrelay/internal/hosts"
	"messrelay/internal/launch"
	"messrelay/internal/notify"
	"messrelay/mcp"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

func mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Serve MCP on stdin and stdout, for an agent",
		Long: `Serve the MESS tools to an MCP client, which runs this command once "connect" has
set it up. It starts the daemon if none is running. Only the protocol goes to
stdout; the log is on stderr.

MESS_AGENT_ID names the agent. MESS_URL and MESS_TOKEN pick a daemon elsewhere.
MESS_TOOLSETS lists some of mess, notify, delivery and mail; the default is the first three.`,
		Example: "  MESS_AGENT_ID=builder mess-relay mcp",
		Args:    takes(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, log := cmd.Context(), newLog(cmd.ErrOrStderr())
			client, err := config.LoadClient(environment(cmd))
			if err != nil {
				return err
			}
			connection := rand.Text()
			exchange, err := openExchange(cmd, launch.Options{AsAgent: true, Connection: connection})
			if err != nil {
				return err
			}
			defer exchange.Close()
			conn, err := hosts.WithFormerName(client, exchange, launch.Options{Env: environment(cmd), AsAgent: true, Purpose: launch.Reads, Log: log})
			if err != nil {
				return err
			}
			go func() {
				if err := exchange.Connect(ctx); err != nil && ctx.Err() == nil {
					log.Error("no daemon", "error", err)
				}
			}()
			me := admin.Health{Actor: mess.Actor{ID: client.AgentID}}
			if client.URL != "" {
				me = bearerOf(ctx, exchange, log)
			}
			workDir, _ := os.Getwd() // Without one, only the client's roots are read.
			return mcp.Serve(ctx, cmd.InOrStdin(), cmd.OutOrStdout(), mcp.Options{
				Exchange: conn,
				Host:     hosts.NewAgent(client, connection),
				Version:  version.Current.Version,
				Agent:    me.Actor.ID,
				ReadOnly: me.ReadOnly,
				Toolsets: client.Toolsets,
				Notes:    rulesForNotes(ctx, client, log),
				SaveDir:  filepath.Join(config.RelayDir(client.Dir), "saved"),
				Sandbox:  &mcp.Sandbox{WorkDir: workDir, MessDir: client.Dir},
				Clock:    clockwork.NewRealClock(),
				Log:      log,
			})
		},
	}
}

// bearerOf asks whom MESS_TOKEN stands for. Without an answer the server starts
// all the same, with every tool and no words unfenced; the daemon decides each call.
func bearerOf(ctx context.Context, exchange ops.Conn, log *slog.Logger) admin.Health {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	me, err := ops.Health.Call(ctx, exchange, struct{}{})
	if err != nil {
		log.Error("the daemon at MESS_URL does not take calls", "error", err)
	}
	return me
}

// rulesForNotes says on stderr where they come from, and what was wrong.
func rulesForNotes(ctx context.Context, client config.Client, log *slog.Logger) notify.Format {
	rules := notify.Load(ctx, client.Notify)
	for _, warning := range rules.Warnings {
		log.Warn(warning)
	}
	if rules.Broken != nil {
		log.Error("no note can be sent", "error", rules.Broken)
	} else if client.Notify != (config.Notify{}) {
		log.Info("the rules for notes", "are", rules.String())
	}
	return rules
}
