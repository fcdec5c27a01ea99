package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"messrelay/internal/secret"
)

func poolConfig(url secret.Text) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url.Reveal())
	if err != nil || url.IsZero() {
		// The parser's error can quote the password.
		return nil, errors.New("the store's address cannot be used: it must look like postgres://user:password@host/database, " +
			"with any odd character of the password %-escaped, and name only files and options that exist")
	}
	if !strings.Contains(url.Reveal(), "pool_max_conns=") {
		config.MaxConns = defaultPoolSize
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)

	settings := conn.RuntimeParams
	settings["idle_in_transaction_session_timeout"] = strconv.FormatInt(longestIdleLock.Milliseconds(), 10)
	// A read that follows a lock must see what the lock's last holder wrote.
	settings["default_transaction_isolation"] = "read committed"
	// The name tells this process's connections from those of every other.
	conn.RuntimeParams = map[string]string{"application_name": "mess-relay " + rand.Text()[:12]}
	// This is no setting, but a command line for the server.
	if options, given := settings["options"]; given {
		conn.RuntimeParams["options"] = options
	}
	for name := range conn.RuntimeParams {
		delete(settings, name)
	}
	// PgBouncer refuses most settings as start-up parameters.
	conn.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		var batch pgconn.Batch
		for name, value := range settings {
			batch.ExecParams(`SELECT set_config($1, $2, false)`, [][]byte{[]byte(name), []byte(value)}, nil, nil, nil)
		}
		return conn.ExecBatch(ctx, &batch).Close()
	}
	return config, nil
}

var errSharedSessions = errors.New("the store's address is that of a pooler in transaction or statement mode, through which " +
	"mess-relay would miss changes; set pool_mode = session for its database, or connect straight to PostgreSQL")

// checkSessions refuses a pooler that does not give each connection a server process
// of its own. No pooler tells its mode, so two connections take turns asking which
// process they have. One that reuses the last process gives both the same, and one
// that goes round gives each several.
func checkSessions(ctx context.Context, config *pgconn.Config) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// Our settings must not stay in a session that others use.
	config = config.Copy()
	config.AfterConnect = nil
	var conns [2]*pgconn.PgConn
	for i := range conns {
		conn, err := pgconn.ConnectConfig(ctx, config)
		if err != nil {
			return unreachable(err)
		}
		defer conn.Close(ctx)
		conns[i] = conn
	}
	var processes [2]string
	for _, i := range []int{0, 1, 1, 0, 0, 1, 1, 0} {
		results, err := conns[i].Exec(ctx, `SELECT pg_backend_pid()`).ReadAll()
		if err != nil {
			return fmt.Errorf("the store takes connections but does not answer; if it is behind a pooler, raise its pool size: %w", err)
		}
		process := string(results[0].Rows[0][0])
		if processes[i] = cmp.Or(processes[i], process); process != processes[i] || process == processes[1-i] {
			return errSharedSessions
		}
	}
	return nil
}

func unreachable(cause error) error {
	return fmt.Errorf("cannot reach the store; check MESS_STORE, or store in the config file, and that PostgreSQL runs: %w", cause)
}
