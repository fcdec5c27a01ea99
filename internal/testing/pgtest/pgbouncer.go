package pgtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// ThroughPgBouncer starts a PgBouncer with some lines of settings, and returns a URL
// that leads through it to one from NewDatabase. It skips the test where PgBouncer
// is not installed.
func (c *Cluster) ThroughPgBouncer(t testing.TB, url string, settings ...string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		// Debian puts it where only root looks.
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			t.Skip("this test needs PgBouncer: apt-get install pgbouncer")
		}
	}
	port := freePort(t)
	config, users := filepath.Join(c.dir, fmt.Sprint(port, ".ini")), filepath.Join(c.dir, fmt.Sprint(port, ".users"))
	for path, text := range map[string]string{
		users: fmt.Sprintf("%q %q\n", "mess", Password),
		config: fmt.Sprintf(`[databases]
postgres = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = plain
auth_file = %s
%s
`, c.port, port, users, strings.Join(settings, "\n")),
	} {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command(program, config)
	cmd.Dir = c.dir
	confine(t, cmd)
	through := strings.NewReplacer(":"+strconv.Itoa(c.port)+"/", ":"+strconv.Itoa(port)+"/")
	ended := serve(t, cmd, config+".log", through.Replace(c.url()))
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-ended
	})
	return through.Replace(url)
}
