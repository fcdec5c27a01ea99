package e2e

import (
	"os"
	"syscall"
	"testing"

	"messrelay/internal/daemon/rundir"
	"messrelay/internal/testing/sim/githubsim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/relay/requests"
)

// awaitNoDaemon returns once the daemon's process has let go of its lock.
func (w *world) awaitNoDaemon() {
	w.t.Helper()
	unlock, err := rundir.In(w.dir).LockDaemon(w.ctx)
	w.must(err)
	unlock()
}

// exit ends the daemon as its idle timer or a reboot does: on purpose, but not by `stop`.
func (w *world) exit() {
	w.t.Helper()
	daemon, err := os.FindProcess(w.daemon().PID)
	w.must(err)
	if daemon.Signal(syscall.SIGTERM) != nil {
		w.t.Skip("this system has no SIGTERM")
	}
	w.awaitNoDaemon()
}

func (r *room) wantCards(channel string, want int) {
	r.t.Helper()
	r.awaitDelivered()
	if got := r.chat.Messages(channel); len(got) != want {
		r.t.Fatalf("the channel has %d messages, want %d: %+v", len(got), want, got)
	}
}

func TestNoClientChangesWhereAnothersRequestsGo(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	garden, slack, hub := r.chat.AddChannel("garden"), slacksim.New(t, slacksim.Options{}), githubsim.New(t, githubsim.Options{})
	r.put("other.yaml", r.discordConfig("${MESS_DISCORD_TOKEN}", garden))
	_, address := r.variable("_API_URL")
	others := map[string]*world{
		"MESS_DISCORD_CHANNEL": r.with("MESS_DISCORD_CHANNEL=" + garden),
		"MESS_DISCORD_TOKEN":   r.with("MESS_DISCORD_TOKEN=another-token"),
		"MESS_DISCORD_API_URL": r.with("MESS_DISCORD_API_URL=" + address + "/other"),
		"MESS_SLACK_CHANNEL":   r.bare.with(slack.Env()...),
		"MESS_GITHUB_REPO":     r.with(hub.Env()...),
		"MESS_CONFIG":          r.with("MESS_CONFIG=" + r.atHome("other.yaml")),
	}
	first := r.post("Feed the cat")
	card := r.card(first)

	for _, end := range []func(){func() {}, func() { r.crash(); r.awaitNoDaemon() }, r.exit} {
		end()
		for name, other := range others {
			said := other.exits(1, "ask", "--no-wait", "Water the roses").stderr
			contains(t, said, name, "mess-relay stop")
			omits(t, said, other.tokens()...)
		}
		for name, other := range others {
			listed := other.exits(0, "list")
			contains(t, listed.stdout, first)
			contains(t, listed.stderr, "ignored", name)
		}
	}
	r.wantStarts(3)
	contains(t, others["MESS_DISCORD_CHANNEL"].agent().refused("mess_request", args{"intent": "Weed"}), garden, r.chat.Channel())
	others["MESS_DISCORD_CHANNEL"].diagnose(1).has("failed daemon", "MESS_DISCORD_CHANNEL")

	r.card(r.bare.post("Mow the lawn"))
	r.clickAfterRestart(card, "Claim")
	r.wantCards(garden, 0)
	r.wantStarts(3)
}

func TestAVariableOfTheFileRedirectsNobody(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	_, token := r.variable("_TOKEN")
	r.configure(r.discordConfig(token, "${ROOM}"))
	garden := r.chat.AddChannel("garden")
	r.card(r.bare.with("ROOM=" + r.chat.Channel()).post("Feed the cat"))
	r.crash()
	r.awaitNoDaemon()

	other := r.bare.with("ROOM=" + garden)
	other.failsWith("ROOM is not the same here", "ask", "--no-wait", "Water the roses")
	other.succeeds("list")
	r.card(r.bare.post("Mow the lawn"))
	r.wantCards(garden, 0)
}

func TestAClientThatNamesOneChatIsNotPostedInAnother(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	r.with(slacksim.New(t, slacksim.Options{}).Env()...).succeeds("list")
	r.failsWith("MESS_SLACK_CHANNEL is set in the daemon but not here", "ask", "--no-wait", "Feed the cat")
}

func TestAFirstChatIsAddedOnlyWhileNobodyAsksInTheInbox(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	quiet := r.bare.agent()
	private := quiet.ask("Read my diary")
	refused := func() {
		t.Helper()
		r.failsWith("is set here but not in the daemon", "ask", "--no-wait", "Feed the cat")
	}
	refused()
	quiet.leave()
	r.exit()
	refused()

	r.succeeds("done", private)
	r.wantStarts(2)
	r.card(r.agent().ask("Feed the cat"))
	r.wantStarts(3)
	r.wantCards(r.chat.Channel(), 1)
}

func TestAFirstRepositoryIsAddedToAnEmptyStore(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.succeeds("list")
	contains(t, w.with(githubsim.New(t, githubsim.Options{}).Env()...).exits(0, "ask", "--no-wait", "Feed the cat").stderr, "restarted the daemon")
}

func TestATokenThatIsRefusedIsReplaced(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		name, _ := r.variable("_TOKEN")
		stale := r.agent(name + "=xoxb-mistyped")
		waiting := stale.ask("Feed the cat")
		r.card(r.post("Mow the lawn"))
		r.card(waiting)
		r.card(stale.ask("Water the roses"))
		r.wantStarts(2)
	})
}

func TestACardStaysAliveWhereItIsWhenTheChannelChanges(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		ref := r.post("Feed the cat")
		card := r.card(ref)
		r.awaitDelivered()
		r.succeeds("stop")

		garden := r.chat.AddChannel("garden")
		name, _ := r.variable("_CHANNEL")
		r.cardIn(garden, r.with(name+"="+garden).post("Water the roses"))
		r.clickAfterRestart(card, "Claim")
		r.card(ref, "Ana")
		r.bare.succeeds("cancel", ref)
		r.finalCard(ref)
		r.wantCards(garden, 1)
		if threads := r.threads(requests.Query{}); len(threads) != 2 {
			t.Errorf("there are %d threads, want 2", len(threads))
		}
	})
}
