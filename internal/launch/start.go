package launch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"messrelay/config"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/drivers"
	"messrelay/internal/sleep"
)

// OnDemandFlag is the flag of the serve command with which clients start it.
const OnDemandFlag = "on-demand"

// start runs this program as a daemon that outlives it, and waits until that
// answers. The caller has the folder's lock.
func (l *local) start(ctx context.Context, last rundir.Record, settings map[string]string) (rundir.Record, error) {
	if _, err := l.load(settings); err != nil {
		return last, l.didNotStart(err.Error(), settings)
	}
	log, err := l.dir.OpenLog()
	if err != nil {
		return last, err
	}
	defer log.Close()
	before, err := log.Stat()
	if err != nil {
		return last, err
	}
	program, err := os.Executable()
	if err != nil {
		return last, err
	}
	cmd, err := Detach(func() *exec.Cmd {
		cmd := exec.Command(program, "serve", "--"+OnDemandFlag)
		cmd.Dir, cmd.Env, cmd.Stderr = l.messDir, l.environ(settings), log
		return cmd
	})
	if err != nil {
		return last, fmt.Errorf("the daemon did not start (%w): run `mess-relay serve`, or start this client again", err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()

	for sleep.For(ctx, rundir.Poll) == nil {
		if next, err := l.dir.Read(); err == nil && next.RunKey != last.RunKey {
			if ok, err := answers(ctx, l.dir, next); ok || err != nil {
				return next, err
			}
		}
		select {
		case err := <-exited:
			return last, l.didNotStart(lastWords(l.dir, before.Size(), err), settings)
		default:
		}
	}
	return last, fmt.Errorf("the daemon (pid %d) is taking long to start: try again, or look in %s", cmd.Process.Pid, l.dir.LogFile())
}

func (l *local) environ(settings map[string]string) []string {
	env, value := os.Environ(), l.daemonEnv(settings)
	for _, name := range append(settingNames(settings), "MESS_DIR") {
		env = append(env, name+"="+value(name)) // The last of a name counts.
	}
	return env
}

func (l *local) didNotStart(reason string, settings map[string]string) error {
	for _, v := range config.Variables(drivers.All) {
		if settings[v.Name] != "" && l.Env(v.Name) == "" && strings.Contains(reason, v.Name) {
			return fmt.Errorf("the daemon did not start: %s (%s is kept from its last run; `mess-relay stop` forgets it)", reason, v.Name)
		}
	}
	return fmt.Errorf("the daemon did not start: %s", reason)
}

// lastWords returns the error that a daemon wrote to its log, after offset, as it exited.
func lastWords(dir rundir.Dir, offset int64, exit error) string {
	log, _ := os.ReadFile(dir.LogFile()) // Without it, the exit status is all there is to say.
	if offset <= int64(len(log)) {
		log = log[offset:]
	}
	if _, reason, found := strings.Cut("\n"+string(log), "\nmess-relay: "); found {
		return strings.TrimSpace(reason)
	}
	if err := dir.CheckRoom(); err != nil {
		return err.Error() // Nor could it write its log.
	}
	return fmt.Sprintf("it ended at once (%v); see %s", exit, dir.LogFile())
}
