package launch

import (
	"os/exec"
	"syscall"
)

const (
	detachedProcess  = 0x00000008
	breakAwayFromJob = 0x01000000
)

// Detach starts a command without a console, and outside the client's job
// object where that job allows it.
func Detach(command func() *exec.Cmd) (cmd *exec.Cmd, err error) {
	for _, breakAway := range []uint32{breakAwayFromJob, 0} {
		cmd = command()
		cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: detachedProcess | syscall.CREATE_NEW_PROCESS_GROUP | breakAway}
		if err = cmd.Start(); err == nil {
			break
		}
	}
	return cmd, err
}
