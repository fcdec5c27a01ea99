// Package pgtest gives tests a throw-away PostgreSQL cluster on loopback.
package pgtest

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Password is in every URL, so that a test can look for it where it must not be.
const Password = "pg-hunter2"

// Cluster is a server that lasts as long as the test that started it.
type Cluster struct {
	bin, dir string
	port     int
	settings []string
	server   *exec.Cmd
	ended    chan struct{}
}

// Start makes a cluster, or skips the test where PostgreSQL is not installed.
func Start(t testing.TB) *Cluster {
	t.Helper()
	return start(t, "-c", "fsync=off", "-c", "shared_buffers=32MB")
}

// StartDurable is Start with PostgreSQL's own settings, under which each commit waits for the disk.
func StartDurable(t testing.TB) *Cluster {
	t.Helper()
	return start(t)
}

func start(t testing.TB, settings ...string) *Cluster {
	t.Helper()
	// t.TempDir is closed to the user that the server runs as.
	c := &Cluster{bin: programs(t), dir: must(os.MkdirTemp("", "pgtest"))(t), settings: settings}
	t.Cleanup(func() {
		c.Stop()
		_ = os.RemoveAll(c.dir)
	})
	passwordFile := filepath.Join(c.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(Password), 0o644); err != nil {
		t.Fatal(err)
	}
	initdb := c.command(t, "initdb", "--username=mess", "--auth=password", "--pwfile="+passwordFile, "--encoding=UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	c.port = freePort(t)
	c.Resume(t)
	return c
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func programs(t testing.TB) string {
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1])
	}
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		t.Skip("this test needs PostgreSQL's server programs: apt-get install postgresql")
	}
	return filepath.Dir(initdb)
}

// freePort stays below the ports that the system hands out, so that none of those
// takes it while the server is stopped.
func freePort(t testing.TB) (port int) {
	var err error
	for range 20 {
		port = 20_000 + mathrand.IntN(12_000)
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			_ = listener.Close()
			return port
		}
	}
	t.Fatal(err)
	return 0
}

func (c *Cluster) command(t testing.TB, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.bin, program), append([]string{"-D", filepath.Join(c.dir, "data")}, args...)...)
	cmd.Dir = c.dir
	confine(t, cmd)
	return cmd
}

// Resume starts a server that was stopped, and returns once it takes connections.
func (c *Cluster) Resume(t testing.TB) {
	t.Helper()
	args := append([]string{"-h", "127.0.0.1", "-p", strconv.Itoa(c.port), "-k", ""}, c.settings...)
	server := c.command(t, "postgres", args...)
	c.server, c.ended = server, serve(t, server, filepath.Join(c.dir, "log"), c.url())
}

// serve starts a server, and returns once it answers at a URL. The channel is closed when it ends.
func serve(t testing.TB, server *exec.Cmd, logPath, url string) chan struct{} {
	t.Helper()
	log := must(os.Create(logPath))(t)
	defer log.Close()
	server.Stderr = log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = server.Wait()
	}()
	for timeout := time.After(time.Minute); Exec(url, "") != nil; {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-ended:
		case <-timeout:
			_ = server.Process.Kill()
		}
		t.Fatalf("%s did not start:\n%s", server.Path, must(os.ReadFile(logPath))(t))
	}
	return ended
}

// Stop cuts off every client, and ends the server.
func (c *Cluster) Stop() {
	if c.server == nil {
		return
	}
	if c.server.Process.Signal(os.Interrupt) != nil {
		_ = c.server.Process.Kill()
	}
	<-c.ended
	c.server = nil
}

func (c *Cluster) url() string {
	return fmt.Sprintf("postgres://mess:%s@127.0.0.1:%d/postgres?sslmode=disable", Password, c.port)
}

// NewDatabase returns a URL at which there are no tables. It names a new schema,
// which is much quicker to make than a whole database.
func (c *Cluster) NewDatabase(t testing.TB) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	if err := Exec(c.url(), "CREATE SCHEMA "+name); err != nil {
		t.Fatal(err)
	}
	return c.url() + "&search_path=" + name
}

// Exec runs a statement on a connection of its own, and scans its row if given where to.
func Exec(url, sql string, into ...any) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	if len(into) > 0 {
		return conn.QueryRow(ctx, sql).Scan(into...)
	}
	_, err = conn.Exec(ctx, sql)
	return err
}
