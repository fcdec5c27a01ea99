//go:build !linux

package pgtest

import (
	"os"
	"os/exec"
	"testing"
)

func confine(t testing.TB, _ *exec.Cmd) {
	if os.Geteuid() == 0 {
		t.Skip("PostgreSQL does not run as root")
	}
}
