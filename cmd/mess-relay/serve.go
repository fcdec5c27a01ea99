package main

import (
	"errors"
	"io"
	"log/slog"
	"os"

	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"

	"messrelay/config"
	"messrelay/internal/daemon"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/launch"
)

func serveCommand() *cobra.Command {
	var onDemand bool
	var format, level string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon in the foreground",
		Long: `Run the daemon until it is interrupted, with its log on stderr.

The other commands start a daemon when they need one, so this is for a relay that
should always be there. It takes over from a daemon that they started.`,
		Example: `  mess-relay serve
  MESS_CONFIG=/etc/mess/relay.yaml MESS_LISTEN=127.0.0.1:8080 mess-relay serve`,
		Args: takes(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts := daemon.Options{Env: environment(cmd), OnDemand: onDemand, Clock: clockwork.NewRealClock()}
			if onDemand {
				dir, err := config.Dir(opts.Env)
				if err != nil {
					return err
				}
				opts.Log, opts.Ready = newLog(rundir.In(dir).BoundLog(os.Stderr)), func() {}
				return daemon.Run(cmd.Context(), opts)
			}
			log, err := serveLog(cmd.ErrOrStderr(), format, level)
			if err != nil {
				return usageError(cmd, err)
			}
			release, err := launch.MakeWay(cmd.Context(), opts.Env)
			if err != nil {
				return err
			}
			defer release()
			opts.Log, opts.Ready = log, release
			return daemon.Run(cmd.Context(), opts)
		},
	}
	cmd.Flags().StringVar(&format, "log-format", "text", "write the log in this `format`: text or json")
	cmd.Flags().StringVar(&level, "log-level", "info", "leave out what is below this `level`: debug, info, warn or error")
	completeFlag(cmd, "log-format", "text", "json")
	completeFlag(cmd, "log-level", "debug", "info", "warn", "error")
	cmd.Flags().BoolVar(&onDemand, launch.OnDemandFlag, false, "run as a client's daemon, with stderr on the log file")
	cmd.Flag(launch.OnDemandFlag).Hidden = true
	return cmd
}

func serveLog(w io.Writer, format, level string) (*slog.Logger, error) {
	var least slog.Level
	if least.UnmarshalText([]byte(level)) != nil {
		return nil, errors.New("--log-level must be debug, info, warn or error")
	}
	switch options := (&slog.HandlerOptions{Level: least}); format {
	case "text":
		return slog.New(slog.NewTextHandler(w, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return nil, errors.New("--log-format must be text or json")
}
