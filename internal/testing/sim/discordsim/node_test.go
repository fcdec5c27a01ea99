package discordsim_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

// A client that others wrote for the real Discord keeps the simulator honest.
func TestDiscordJSPostsACardAndReceivesAClick(t *testing.T) {
	dir := filepath.Join("testdata", "node")
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("needs Node.js")
	}
	if _, err := os.Stat(filepath.Join(dir, "node_modules", "discord.js")); err != nil {
		t.Skip("needs `npm ci` in internal/testing/sim/discordsim/testdata/node")
	}
	f := start(t, discordsim.Options{AckWithin: waitLimit})
	var exited context.CancelFunc
	f.ctx, exited = context.WithCancel(f.ctx)
	node := exec.CommandContext(f.ctx, "node", "bot.js")
	node.Dir, node.Env = dir, append(os.Environ(), f.Env()...)
	node.Stdout = t.Output()
	node.Stderr = node.Stdout
	_, err := node.StdinPipe()
	f.must(err)
	f.must(node.Start())
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		_ = node.Wait() // it is killed when the test ends
		exited()
	})

	f.await(func() bool { return f.Calls(sim.OpenThread) == 1 })
	card := f.Messages(f.Channel())[0]
	equal(t, card.Text, "Is the door closed?")
	equal(t, string(card.Files[0].Data), "the left door")

	_, err = f.Click(f.ctx, f.ana, card, "Claim")
	f.must(err)
	equal(t, f.Messages(f.Channel())[0].Text, "Ana has this one\nIs the door closed?")

	f.Reply(f.ana, card, "On my way")
	f.await(func() bool { return len(f.Thread(card)[0].Reactions) == 1 })

	ack, err := f.Click(f.ctx, f.ana, card, "Answer")
	f.must(err)
	_, err = f.Submit(f.ctx, f.ana, ack.Form, "Closed", photo)
	f.must(err)
	equal(t, f.Private(f.ana)[0].Text, "Closed: door.jpg")
}
