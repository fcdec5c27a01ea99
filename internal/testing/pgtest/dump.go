package pgtest

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// notPortable matches the lines of a dump that are for psql, or for one server.
var notPortable = regexp.MustCompile(`(?m)^(--|\\|SET |SELECT pg_catalog\.set_config|CREATE SCHEMA |$).*\n`)

// Dump returns what is at a URL from NewDatabase, as SQL that Exec can run at another.
func (c *Cluster) Dump(t testing.TB, url string) string {
	t.Helper()
	_, schema, _ := strings.Cut(url, "&search_path=")
	cmd := exec.Command(filepath.Join(c.bin, "pg_dump"), "--inserts", "--no-owner", "--schema="+schema, c.url())
	sql := notPortable.ReplaceAllString(string(must(cmd.Output())(t)), "")
	return strings.ReplaceAll(sql, schema+".", "")
}
