package relay_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/secret"
	"messrelay/internal/testing/pgtest"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
	"messrelay/store/postgres"
)

// estate is stored tenants with a channel each on one bot, and the database of their replicas.
type estate struct {
	*rig
	url     string
	tenants map[string]config.Tenant
}

func newEstate(t *testing.T, url string, tenants int) *estate {
	r, _ := discordRig(t, discordsim.Options{})
	e := &estate{rig: r, url: url, tenants: map[string]config.Tenant{}}
	r.tenant.Stored = true
	for i := range tenants {
		name := fmt.Sprint("home", i)
		e.tenants[name] = r.channel(func(c *config.Channel) { c.ID = r.chat.AddChannel(name) }).tenant
	}
	return e
}

// join returns a rig on a further replica.
func (e *estate) join() *rig { return e.joinThrough(unchanged) }

func (e *estate) joinThrough(view func(store.Cluster) store.Cluster) *rig {
	db, err := postgres.Open(e.ctx, postgres.Options{URL: secret.New(e.url)})
	e.must(err)
	r := *e.rig
	r.relay, r.bot = relay.New(relay.Options{Store: view(db), Clock: r.clock}), r.connect()
	r.t.Cleanup(func() {
		r.relay.Close()
		r.must(db.Close())
	})
	r.must(r.relay.Configure(relay.Setup{Tenants: e.tenants, Connections: map[string]relay.Connection{"bot": r.bot}}))
	return &r
}

func (r *rig) agentOf(tenant string) *relay.Session {
	return r.relay.As(auth.Principal{Tenant: store.Tenant(tenant), Actor: mess.Actor{ID: "claude"}, Role: mess.AgentRole, Door: "api"})
}

func (r *rig) threadOf(tenant, ref string) mess.Thread {
	v, err := ops.Get.Call(r.ctx, r.agentOf(tenant), requests.Lookup{Ref: ref})
	r.must(err)
	return v.Thread
}

// askEach has one more card stand in each tenant's channel, and returns those with their ref.
func (e *estate) askEach(through *rig) (cards map[string]sim.Message, ref string) {
	cards = map[string]sim.Message{}
	for name, c := range e.tenants {
		channel := c.Channels["chores"].ID
		before := len(e.chat.Messages(channel))
		ref = through.askAs(through.agentOf(name), fmt.Sprintf("intent: Chore %d", before))
		e.await("the card stands", func() bool { return len(e.chat.Messages(channel)) > before })
		cards[name] = e.chat.Messages(channel)[before]
	}
	return cards, ref
}

func TestOnReplicas(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	for name, test := range map[string]func(*testing.T, string){
		"tenants move and lose nothing":   handOver,
		"one that loads has no share yet": loadUncounted,
		"a token has one limit":           shareATokensLimit,
		"a bot has one allowance":         shareABotsAllowance,
		"a former channel is still read":  hearAFormerChannel,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server.NewDatabase(t))
		})
	}
}

func handOver(t *testing.T, url string) {
	e := newEstate(t, url, 4)
	first := e.join()
	same(e.rig, "awake at first", first.relay.Share().Awake, 0)
	e.await("the bot is connected", e.chat.Connected)
	cards, ref := e.askEach(first)
	for _, card := range cards {
		e.click(e.ana, card, "Claim")
	}

	// People go on writing while half of the tenants move.
	second := e.join()
	var written []string
	for more := 2; more > 0; time.Sleep(150 * time.Millisecond) {
		written = append(written, fmt.Sprint("Word ", len(written)))
		for _, card := range cards {
			e.chat.Reply(e.ana, card, written[len(written)-1])
		}
		if e.must(e.ctx.Err()); second.relay.Share().Tenants == 2 {
			more--
		}
	}
	for name, card := range cards {
		var heard []string
		e.settle("every reply is heard", func() bool {
			heard = nil
			for _, m := range second.threadOf(name, ref).Answers() {
				heard = append(heard, mess.Words(m.Content()))
			}
			return len(heard) >= len(written)
		})
		same(e.rig, "the replies", strings.Join(heard, ","), strings.Join(written, ","))
		e.click(e.ana, card, "Done")
		same(e.rig, "the status", first.threadOf(name, ref).Status, mess.Completed)
	}
	same(e.rig, "the shares", fmt.Sprint(first.relay.Share(), second.relay.Share().Connections), "{2 2 map[bot:true]} map[bot:false]")

	first.relay.Close()
	e.settle("the second has all", func() bool { return second.relay.Share().Tenants == 4 && e.chat.Connected() })
	e.askEach(second)
	same(e.rig, "cards posted", e.chat.Calls(sim.PostCard), 8)
}

// watched shows a replica's lease, and calls loading as each tenant is put in place.
type watched struct {
	store.Cluster
	lease   atomic.Pointer[store.Lease]
	loading func()
}

func (w *watched) view(c store.Cluster) store.Cluster {
	w.Cluster = c
	return w
}

func (w *watched) Join(ctx context.Context, answer func(context.Context, []byte) []byte) (store.Lease, error) {
	lease, err := w.Cluster.Join(ctx, answer)
	w.lease.Store(&lease)
	return lease, err
}

func (w *watched) WatchPins(tenant store.Tenant, notify func(string)) func() {
	w.loading()
	return w.Cluster.WatchPins(tenant, notify)
}

func loadUncounted(t *testing.T, url string) {
	e, first := newEstate(t, url, 1), &watched{loading: func() {}}
	e.joinThrough(first.view)
	replicas := func() int {
		census, err := (*first.lease.Load()).Census(e.ctx)
		e.must(err)
		return census.Replicas
	}
	var meanwhile int
	e.joinThrough((&watched{loading: sync.OnceFunc(func() { meanwhile = replicas() })}).view)
	same(e.rig, "the replicas while the second loads", meanwhile, 1)
	e.settle("the second is counted", func() bool { return replicas() == 2 })
}

func hearAFormerChannel(t *testing.T, url string) {
	e := newEstate(t, url, 2)
	first := e.join()
	e.await("the bot is connected", e.chat.Connected)
	cards, ref := e.askEach(first)
	first.relay.Close()
	for name := range e.tenants {
		e.tenants[name] = e.channel(func(c *config.Channel) { c.ID = e.chat.AddChannel("new-" + name) }).tenant
	}
	// The bot's replica starts with no tenant, so it can learn of their old channels only from the other.
	all := e.tenants
	e.tenants = nil
	hearing := e.join()
	e.tenants = all
	e.join()
	for name, c := range all {
		e.must(hearing.relay.Change(map[string]*config.Tenant{name: &c}, nil))
	}
	for name, card := range cards {
		e.settle("a click in the old channel counts", func() bool {
			_, _ = e.chat.Click(e.ctx, e.ana, card, "Done") // It fails until the bot is back.
			return hearing.threadOf(name, ref).Status == mess.Completed
		})
	}
}

func shareATokensLimit(t *testing.T, url string) {
	e := newEstate(t, url, 0)
	e.tenant.Limits.WritesPerMinute, e.tenant.Limits.ReadsPerMinute = 3, 3
	e.tenants["home"] = e.tenant
	first, second := e.join(), e.join()
	for name, turns := range map[string][]*rig{"roaming": {first, second, first, second}, "sticky": {second, second, second, first}} {
		_, issued := first.issue(auth.TokenSpec{Name: name})
		for i, r := range turns {
			caller, err := r.relay.Auth.Authenticate(r.ctx, auth.Credentials{Token: secret.New(issued.Secret), Door: "api"})
			r.must(err)
			if err = r.sendAs(r.relay.As(caller), "- request: {intent: Chore %d}", i); i < 3 {
				r.must(err)
			} else {
				r.refused(err, mess.TooFast, "3 writes a minute")
			}
		}
	}
}

func shareABotsAllowance(t *testing.T, url string) {
	r, server := discordRig(t, discordsim.Options{})
	e := &estate{rig: r, url: url}
	replicas := []*rig{e.join(), e.join()}
	rooms := map[*rig]string{replicas[0]: server.Channel(), replicas[1]: server.AddChannel("cards")}
	post := func(replica *rig) {
		if _, err := replica.bot.Platform.PostCard(e.ctx, rooms[replica], channels.Card{Title: "Chore"}); err != nil {
			t.Error(err)
		}
	}
	for _, replica := range replicas {
		post(replica) // The first may also look the channel up.
	}
	var posting sync.WaitGroup
	began := time.Now()
	for _, replica := range slices.Repeat(replicas, 32) {
		posting.Go(func() { post(replica) })
	}
	posting.Wait()
	// Only the least time is checked, as a stall can bunch up calls that were paced well.
	if took := time.Since(began); took < time.Second {
		t.Errorf("64 posts took %v, and Discord allows 50 calls in a second", took)
	}
}
