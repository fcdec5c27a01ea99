//go:build unix

package launch

import (
	"os/exec"
	"syscall"
)

// Detach starts a command in its own session, out of reach of the signals that
// end the client's terminal or process group.
func Detach(command func() *exec.Cmd) (*exec.Cmd, error) {
	cmd := command()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, cmd.Start()
}
