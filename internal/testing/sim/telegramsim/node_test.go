package telegramsim_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"messrelay/internal/testing/sim"
)

// A client that others wrote for the real Telegram keeps the simulator honest.
func TestGrammYHoldsAConversation(t *testing.T) {
	dir := filepath.Join("testdata", "node")
	if _, err := os.Stat(filepath.Join(dir, "node_modules", "grammy")); err != nil {
		t.Skip("needs Node.js, and `npm ci` in internal/testing/sim/telegramsim/testdata/node")
	}
	f := start(t)
	var exited context.CancelFunc
	f.ctx, exited = context.WithCancel(f.ctx)
	node := exec.CommandContext(f.ctx, "node", "bot.js")
	node.Dir, node.Env, node.Stdout = dir, append(os.Environ(), f.Env()...), t.Output()
	node.Stderr = node.Stdout
	_, err := node.StdinPipe()
	f.must(err)
	f.must(node.Start())
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		_ = node.Wait() // It is killed when the test ends.
		exited()
	})
	card := func() sim.Message { return f.Messages(f.Channel())[0] }
	beneath := func(holds func(sim.Message) bool) {
		t.Helper()
		f.must(f.Await(f.ctx, func() bool { return slices.ContainsFunc(f.Thread(card()), holds) }))
	}

	f.must(f.Await(f.ctx, f.Connected))
	_, err = f.Click(f.ctx, f.ana, card(), "Claim")
	f.must(err)
	if card().Text != "Ana has this one" || f.Private(f.ana)[0].Text != "Yours" {
		t.Errorf("the card is %q, and Ana was told %+v", card().Text, f.Private(f.ana))
	}

	reply := f.Reply(f.ana, card(), "On my way")
	beneath(func(m sim.Message) bool { return slices.Contains(m.Reactions, "👍") })
	f.Edit(reply, "Nearly there")
	beneath(func(m sim.Message) bool { return slices.Contains(m.Reactions, "👀") })
	f.React(f.ana, card(), "👎")
	beneath(func(m sim.Message) bool { return m.Text == "A thumb" })

	ack, err := f.Click(f.ctx, f.ana, card(), "Answer")
	f.must(err)
	_, err = f.Submit(f.ctx, f.ana, ack.Form, "Closed", sim.File{Type: "image/jpeg", Data: []byte("the left door")})
	f.must(err)
	beneath(func(m sim.Message) bool {
		return m.FromBot && m.Text == "Closed" && m.Files[0].Name == "copy.txt" && string(m.Files[0].Data) == "the left door"
	})

	bo := f.AddStranger("Bo")
	f.must(f.Open(bo, "https://t.me/relay_bot?start=abc", ""))
	f.must(f.Await(f.ctx, func() bool { return len(f.Private(bo)) == 1 && f.Private(bo)[0].Text == "Paired by abc" }))
}
