package e2e

import (
	"errors"
	"io"
	"os"

	"github.com/creack/pty"
	"golang.org/x/term"
)

// session is a command that runs at a terminal. All that it shows is its stderr.
type session struct {
	*process
	keys *os.File
	// seen is how much of the screen earlier calls of shows have used up.
	seen int
}

func (w *world) atTerminal(args ...string) *session {
	w.t.Helper()
	p := &process{w: w, cmd: w.command(nil, args...), exited: make(chan struct{})}
	keys, err := pty.StartWithSize(p.cmd, &pty.Winsize{Rows: 24, Cols: 80})
	if errors.Is(err, pty.ErrUnsupported) {
		w.t.Skip("this system has no pseudo-terminals")
	}
	w.must(err)
	go func() {
		_, _ = io.Copy(&p.stderr, keys) // It ends in an error when the command does.
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	w.t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.exited
		_ = keys.Close()
	})
	return &session{process: p, keys: keys}
}

// isAsItWas reports whether the terminal's modes, such as echo, are those of a new one.
func (s *session) isAsItWas() bool {
	s.w.t.Helper()
	fresh, other, err := pty.Open()
	s.w.must(err)
	defer fresh.Close()
	defer other.Close()
	usual, err := term.GetState(int(fresh.Fd()))
	s.w.must(err)
	now, err := term.GetState(int(s.keys.Fd()))
	s.w.must(err)
	return *now == *usual
}

// shows waits for text that comes after whatever it last waited for.
func (s *session) shows(text string) {
	s.w.t.Helper()
	s.seen = s.saysAfter(s.seen, text)
}

func (s *session) answer(prompt, line string) {
	s.w.t.Helper()
	s.shows(prompt)
	s.press(line + "\r")
}

func (s *session) press(keys string) {
	s.w.t.Helper()
	_, err := s.keys.WriteString(keys)
	s.w.must(err)
}

// hides waits for a prompt at which the terminal has stopped echoing.
func (s *session) hides(prompt string) {
	s.w.t.Helper()
	s.shows(prompt)
	s.w.eventually("the echo is off", func() bool { return !s.isAsItWas() })
}

func (s *session) paste(prompt, token string) {
	s.w.t.Helper()
	s.hides(prompt)
	s.press(token + "\r")
}
