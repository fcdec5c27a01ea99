package e2e

import (
	"strings"
	"testing"
)

func TestAQuestionIsAnsweredAtTheTerminal(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	s := w.atTerminal("ask", "Shut the valve", "--confirm-before")
	s.shows("Waiting")
	w.succeeds("reply", "last", "Which valve?")
	s.shows("Which valve?")
	s.answer("Your answer:", "The red one")
	s.shows("cli wrote")

	w.succeeds("reply", "last", "Here?")
	s.shows("Your answer:")
	w.succeeds("wait", "--answer", "From another window", "--no-wait")
	s.shows("From another window")

	w.succeeds("reply", "last", "!goahead")
	s.answer("Go ahead?", "perhaps")
	s.answer("Go ahead?", "yes")
	s.shows("gave the go-ahead")
	w.succeeds("done", "last", "It is shut")
	s.shows("It is shut")
	s.wait().is(t, 0)
	contains(t, w.succeeds("show", "last"), "cli wrote: The red one")
}

func TestCtrlCLeavesTheRequestOpen(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	s := w.atTerminal("ask", "Is anyone there?")
	s.shows("Waiting")
	s.press("\x03")
	r := s.wait().is(t, 130)
	request := w.request("last")
	contains(t, r.stderr, "wait "+string(request.Ref), "cancel "+string(request.Ref))
	if request.Status != "pending" {
		t.Errorf("the request is %s", request.Status)
	}
}

func TestColourIsForTerminalsOnly(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.succeeds("ask", strings.Repeat("長い", 100), "--no-wait")
	coloured := w.atTerminal("list").wait().stderr
	plain := w.with("NO_COLOR=1").atTerminal("list").wait().stderr
	piped := w.succeeds("list")
	contains(t, coloured, "\x1b[")
	contains(t, plain, "長い", "…")
	contains(t, piped, strings.Repeat("長い", 100))
	omits(t, plain+piped, "\x1b")
}
