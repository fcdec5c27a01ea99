package relay_test

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/admin"
	"messrelay/relay/auth"
	"messrelay/relay/notes"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

type event struct{ ID, Event, Status, Body, Message string }

// hook records what it is sent, and then answers with its status.
type hook struct {
	*httptest.Server
	mu     sync.Mutex
	status int
	events []event
	// stall keeps answers back until it is closed.
	stall chan struct{}
}

func newHook(t *testing.T) *hook {
	h := &hook{status: http.StatusOK, stall: make(chan struct{})}
	h.Server = httptest.NewServer(h)
	t.Cleanup(func() { close(h.stall); h.Close() })
	return h
}

const never = 0

func (h *hook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var e event
	_ = json.NewDecoder(r.Body).Decode(&e)
	h.mu.Lock()
	h.events = append(h.events, e)
	status := h.status
	h.mu.Unlock()
	if status == never {
		<-h.stall
		return
	}
	w.WriteHeader(status)
}

func (h *hook) answer(status int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.status = status
}

func (h *hook) got() []event {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.events)
}

// story is what a receiver that drops repeats would know.
func (h *hook) story() string {
	var told []string
	for _, e := range slices.CompactFunc(h.got(), func(a, b event) bool { return a.ID == b.ID }) {
		told = append(told, e.Event+":"+e.Status)
	}
	return strings.Join(told, " ")
}

func hookRig(t *testing.T, format config.WebhookFormat) (*rig, *hook) {
	t.Parallel()
	r, h := newRig(t), newHook(t)
	w, err := config.ParseWebhook(h.URL + "/topic")
	r.must(err)
	w.Format = format
	r.tenant.Channels = map[string]config.Channel{"hook": {Webhook: w}}
	return r, h
}

func (r *rig) reaches(ref string, state store.DeliveryState) {
	r.t.Helper()
	r.pass("the delivery is "+string(state), func() bool {
		return slices.ContainsFunc(r.view(ref).Deliveries, func(d requests.Delivery) bool { return d.State == state })
	})
}

func TestARobotIsToldAgainUnderTheSameIDAfterARestart(t *testing.T) {
	r, h := hookRig(t, config.FormatJSON)
	r.tenant.Timing = config.Timing{Remind: []time.Duration{time.Hour}, Nudge: time.Hour}
	h.answer(http.StatusBadGateway)
	ref := r.start().ask("intent: Vacuum")
	r.reaches(ref, store.Retry)
	r.stop()
	h.answer(http.StatusOK)
	r.start().reaches(ref, store.Delivered)
	same(r, "it was sent again", len(h.got()) > 1, true)

	r.skip(ref, time.Hour)
	r.act("robot", ref, channels.ActClaim, "")
	r.skip(ref, 0)
	r.skip(ref, 2*time.Hour)
	r.send("- cancel: {re: " + ref + "}")
	r.skip(ref, 0)
	same(r, "the events", h.story(), "created:pending reminder:pending updated:claimed nudge:claimed updated:cancelled")
}

func TestARobotThatMayHaveHeardIsToldOfTheEnd(t *testing.T) {
	r, h := hookRig(t, config.FormatJSON)
	h.answer(http.StatusBadGateway)
	ref := r.start().ask("intent: Vacuum")
	r.reaches(ref, store.Retry)
	r.send("- cancel: {re: " + ref + "}")
	h.answer(http.StatusOK)
	r.reaches(ref, store.Delivered)
	same(r, "the events", h.story(), "created:pending updated:cancelled")
}

func TestARobotCanTellANoteFromARequest(t *testing.T) {
	r, h := hookRig(t, config.FormatJSON)
	sent, err := ops.Notify.Call(r.ctx, r.start().agent(), notes.Message{Text: "The backup is done"})
	r.must(err)
	r.reaches(string(sent.Thread.Ref), store.Delivered)
	same(r, "the events", h.story(), "note:unanswered")
	same(r, "its words are there", strings.Contains(h.got()[0].Body, "The backup is done"), true)
}

func TestAWebhookSaysThatItLeavesTextOut(t *testing.T) {
	r, h := hookRig(t, config.FormatNtfy)
	ref := r.start().ask("intent: Read, details: " + strings.Repeat("word ", 6000))
	r.pass("it is said", func() bool {
		return slices.ContainsFunc(h.got(), func(e event) bool { return strings.Contains(e.Message, "mess-relay show "+ref) })
	})
}

func TestAPushThatMayHaveArrivedIsNeverSentAgain(t *testing.T) {
	r, h := hookRig(t, config.FormatNtfy)
	h.answer(http.StatusBadGateway)
	lost := r.start().ask("intent: Lost answer")
	r.reaches(lost, store.Uncertain)

	h.answer(never)
	cut := r.ask("intent: Cut off")
	r.settle("it is on the wire", func() bool { return len(h.got()) == 2 })
	queued := r.ask("intent: Still queued")
	r.stop()

	h.answer(http.StatusOK)
	r.start().reaches(queued, store.Delivered)
	r.reaches(cut, store.Uncertain)
	same(r, "pushes", len(h.got()), 3)
	same(r, "the last one's end", strings.HasSuffix(h.got()[2].Message, "Answer here: https://mess.example/requests/"+queued+"\n"+queued), true)
}

func TestAPushThatWasRefusedIsSentAfterARestart(t *testing.T) {
	r, h := hookRig(t, config.FormatNtfy)
	h.answer(http.StatusServiceUnavailable)
	ref := r.start().ask("intent: Feed the cat")
	r.reaches(ref, store.Retry)
	r.stop()
	h.answer(http.StatusOK)
	r.start().reaches(ref, store.Delivered)

	pushes := len(h.got())
	r.act("ana", ref, channels.ActDone, "Fed")
	r.skip(ref, 0)
	same(r, "pushes after the answer", len(h.got()), pushes)
}

func TestAnExecutorsOwnWebhookNeedsLeaveToBePrivate(t *testing.T) {
	t.Parallel()
	r, h := newRig(t), newHook(t)
	_, err := ops.Send.Call(r.ctx, r.start().owner(), requests.Sending{
		Text: "- config: {executor: {id: robot, capabilities: [vacuum], notifications: [{type: webhook, url: '" + h.URL + "'}]}}",
	})
	r.must(err)
	ref := r.ask("intent: Vacuum, requires: [vacuum]")
	r.pass("the agent is told why not", func() bool {
		return strings.Contains(strings.Join(r.view(ref).Problems, ""), "robot@webhook: the webhook leads to a private")
	})
	same(r, "events", len(h.got()), 0)

	r.tenant.AllowPrivateWebhooks = []netip.Prefix{netip.PrefixFrom(h.Listener.Addr().(*net.TCPAddr).AddrPort().Addr().Unmap(), 32)}
	r.reload()
	r.reaches(ref, store.Delivered)
	r.act("robot", ref, channels.ActDone, "")
	r.skip(ref, 0)
	same(r, "the events", h.story(), "created:pending")
}

func TestARobotHearsNoMoreOnceItsLastTokenIsRevoked(t *testing.T) {
	t.Parallel()
	r, h := newRig(t).limited(100, 100), newHook(t)
	r.tenant.AllowPrivateWebhooks = []netip.Prefix{netip.PrefixFrom(h.Listener.Addr().(*net.TCPAddr).AddrPort().Addr().Unmap(), 32)}
	notifications := mess.List(mess.Map().WithText("type", "webhook").WithText("url", h.URL))
	first, err := ops.Register.Call(r.ctx, r.start().owner(), admin.Profile{ID: "robot", Fields: mess.Map().With("notifications", notifications)})
	r.must(err)
	r.issue(auth.TokenSpec{Name: "robot", Role: mess.ExecutorRole})

	_, err = ops.RevokeTokens.Call(r.ctx, r.owner(), admin.Revocation{IDOrName: first.ID})
	r.must(err)
	r.reaches(r.ask("intent: Vacuum"), store.Delivered)
	_, err = ops.RevokeTokens.Call(r.ctx, r.owner(), admin.Revocation{IDOrName: "robot"})
	r.must(err)
	same(r, "cards for it", len(r.view(r.ask("intent: The key is under the mat")).Deliveries), 0)
}

func TestALinkNamesItsTenantAmongSeveral(t *testing.T) {
	r, h := hookRig(t, config.FormatNtfy)
	tenants := map[string]config.Tenant{"home": r.tenant, "lab": {Zone: time.UTC}}
	r.must(r.start().relay.Configure(relay.Setup{Tenants: tenants, PublicURL: "https://mess.example"}))
	ref := r.ask("intent: Feed the cat")
	r.reaches(ref, store.Delivered)
	same(r, "the link", strings.Contains(h.got()[0].Message, "/requests/"+ref+"?tenant=home\n"), true)
}
