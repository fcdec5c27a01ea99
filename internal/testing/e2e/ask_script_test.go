package e2e

import "testing"

func TestOnlyYesExitsWithZero(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	yesNo, options := []string{"--yes-no"}, []string{"--option", "Yes", "--option", "No"}
	for _, c := range []struct {
		flags           []string
		command, answer string
		code            int
	}{
		{yesNo, "reply", "yes", 0},
		{yesNo, "done", "Yes!", 0},
		{yesNo, "reply", "no", 3},
		{yesNo, "done", "No", 3},
		{yesNo, "done", "only after five", 3},
		{options, "reply", "yes", 0},
		{options, "reply", "no", 3},
		{nil, "reply", "no", 0},
	} {
		ask := w.start(append([]string{"ask", "Deploy?"}, c.flags...)...)
		ask.says("Waiting")
		w.succeeds(c.command, "last", c.answer)
		if asked, waited := ask.wait(), w.run("wait", "last", "--json"); asked.code != c.code || waited.code != c.code || asked.stdout == "" {
			t.Errorf("%v, %s %q: ask printed %q and exited with %d, and wait with %d; want %d", c.flags, c.command, c.answer, asked.stdout, asked.code, waited.code, c.code)
		}
	}
}

func TestAskWritesNoLinkToALogThatWorksFromElsewhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.configure("public_url: https://mess.example")
	said := w.exits(0, "ask", "--no-wait", "Deploy?").stderr
	contains(t, said, "mess-relay open")
	omits(t, said, "mess.example")
}
