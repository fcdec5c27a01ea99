//go:build linux

package soak

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"messrelay/mess"
	"messrelay/relay/prompts"
	"messrelay/store"
)

// breach is a kind of broken promise.
type breach string

const (
	lostRequest    breach = "lost request"
	doubledRequest breach = "doubled request"
	lostReply      breach = "lost reply"
	doubledReply   breach = "doubled reply"
	lostClick      breach = "lost click"
	doubledClick   breach = "doubled click"
	lostPhoto      breach = "lost photo"
	strayPhoto     breach = "photo that nobody sent there"
	strayWords     breach = "words in the wrong thread"
	lostCard       breach = "lost card"
	doubledCard    breach = "doubled card"
	wrongCard      breach = "card unlike its thread"
	wrongNotes     breach = "answer not shown once"
	wrongHolder    breach = "not one holder"
	wrongStatus    breach = "wrong status"
	wrongMirror    breach = "mirror unlike the store"
	wrongValues    breach = "form unlike what was entered"
	wrongDecision  breach = "prompt not decided by the one who may"
	lostSetting    breach = "lost setting"
	bareSecret     breach = "secret in the clear"
	leak           breach = "leak between tenants"
)

// findings holds the cases of each breach.
type findings map[breach][]string

func (f findings) add(b breach, format string, args ...any) {
	f[b] = append(f[b], fmt.Sprintf(format, args...))
}

// once requires a count of one.
func (f findings) once(count int, lost, doubled breach, what any) {
	if count == 0 {
		f.add(lost, "%v", what)
	} else if count > 1 {
		f.add(doubled, "%v, %d times", what, count)
	}
}

func (f findings) String() string {
	var text strings.Builder
	for b, cases := range f {
		fmt.Fprintf(&text, "%s (%d):\n\t%s\n", b, len(cases), strings.Join(cases[:min(len(cases), 5)], "\n\t"))
	}
	return text.String()
}

// promises are all that the checker knows of a tenant.
type promises struct {
	tenant     int
	requests   []acknowledged
	rivalFiles []string
	// repeatsRemarks is set where one that may have been posted is sent again.
	repeatsRemarks bool
}

// check holds what can be seen to what was acknowledged.
func (f findings) check(p promises, s sight) {
	threads, cards := map[mark][]mess.Thread{}, map[mark][]card{}
	for _, t := range s.threads {
		threads[firstMark(t.Intent)] = append(threads[firstMark(t.Intent)], t)
		f.checkOwn(p.tenant, "a thread", wordsOf(t))
	}
	for _, c := range s.cards {
		cards[firstMark(c.Text)] = append(cards[firstMark(c.Text)], c)
		f.checkOwn(p.tenant, "a card", c.Text+c.remarks())
	}
	f.checkOwn(p.tenant, "the settings", string(s.settings.JSON()))
	f.checkSealed("the settings", string(s.settings.JSON()))
	for _, a := range p.requests {
		if a.webhook != "" && s.settings.Channels[a.webhook].Webhook.URL == "" {
			f.add(lostSetting, "%s", a.webhook)
		}
		f.once(len(threads[a.mark]), lostRequest, doubledRequest, a.mark)
		// A request that is cancelled in time never gets a card.
		if len(cards[a.mark]) > 0 || a.status != mess.Cancelled {
			f.once(len(cards[a.mark]), lostCard, doubledCard, a.mark)
		}
		for _, t := range threads[a.mark] {
			f.checkThread(a, t, s.photos[t.Ref])
			for _, c := range cards[a.mark] {
				f.checkCard(a, t, c, p.repeatsRemarks)
			}
		}
	}
	mirrored := slices.DeleteFunc(slices.Clone(s.threads), func(t mess.Thread) bool { return t.Prompt() != "" })
	for name, files := range s.mirrors {
		f.checkMirror(p.tenant, name, files, mirrored)
	}
	for _, path := range p.rivalFiles {
		if s.mirrors["repository"][path] == "" {
			f.add(wrongMirror, "another writer's %s has gone", path)
		}
	}
}

func firstMark(text string) mark { return append(marksIn(text), mark{tenant: -1})[0] }

func wordsOf(t mess.Thread) string {
	var words strings.Builder
	for _, m := range t.Messages {
		fmt.Fprintf(&words, "%s: %s\n", m.From.ID, mess.ItemList(m.Items).PlainJSON())
	}
	return words.String()
}

// remarks is what the bot said under a card.
func (c card) remarks() (text string) {
	for _, m := range c.beneath {
		if m.FromBot {
			text += m.Text + "\n"
		}
	}
	return text
}

func (f findings) checkOwn(tenant int, where, text string) {
	for _, m := range marksIn(text) {
		if m.tenant != tenant {
			f.add(leak, "%s in %s of tenant %d", m, where, tenant)
		}
	}
}

const webhookSecret = "hunter2"

// secrets holds that, and how Slack's rotating tokens begin.
var secrets = []string{webhookSecret, "xoxe.xoxb-", "xoxe-1-"}

// checkSealed looks for hex too, in which PostgreSQL dumps bytes.
func (f findings) checkSealed(where, text string) {
	for _, s := range secrets {
		if strings.Contains(text, s) || strings.Contains(text, hex.EncodeToString([]byte(s))) {
			f.add(bareSecret, "%s in %s", s, where)
		}
	}
}

func (f findings) checkThread(a acknowledged, t mess.Thread, photos []string) {
	if t.Ref != a.ref || t.Status != a.status {
		f.add(wrongStatus, "%s is %s and %s, not %s and %s", a.mark, t.Ref, t.Status, a.ref, a.status)
	}
	words := wordsOf(t)
	for _, m := range slices.Concat(a.said, a.answers) {
		f.once(strings.Count(words, m.String()), lostReply, doubledReply, m)
	}
	for _, c := range a.clicks {
		count := 0
		for _, m := range t.Messages {
			if (string(m.Status()) == c.led || string(m.Vote) == c.led) && strings.HasSuffix(m.From.ID, ":"+c.account) {
				count++
			}
		}
		f.once(count, lostClick, doubledClick, fmt.Sprint(a.mark, " ", c.led))
	}
	if values := string(t.Values().PlainJSON()); a.values != "" && values != a.values {
		f.add(wrongValues, "%s has %s, not %s", a.mark, values, a.values)
	}
	if outcome, _ := t.Outcome(); t.Prompt() != "" && (outcome.From.ID != "cy" || a.decision.By.ID != "cy" || a.decision.Outcome != prompts.Allowed) {
		f.add(wrongDecision, "%s was ended by %q, and its hook got %+v", a.mark, outcome.From.ID, a.decision)
	}
	for _, hash := range a.photos {
		if !slices.Contains(photos, hash) {
			f.add(lostPhoto, "%s", a.mark)
		}
	}
	if len(photos) > len(a.photos) {
		f.add(strayPhoto, "%s has %d photos, not %d", a.mark, len(photos), len(a.photos))
	}
	for _, m := range marksIn(words) {
		if m.request != a.mark.request {
			f.add(strayWords, "%s in %s", m, a.mark)
		}
	}
	var claimants []string
	for _, m := range t.Messages {
		if m.Status() == mess.Claimed {
			claimants = append(claimants, m.From.ID)
		}
	}
	if a.claimed && !slices.Equal(claimants, []string{t.Executor.ID}) || len(a.granted) > 0 && !slices.Equal(a.granted, claimants) {
		f.add(wrongHolder, "%s is held by %q, was claimed by %q and granted to %q", a.mark, t.Executor.ID, claimants, a.granted)
	}
}

func (f findings) checkCard(a acknowledged, t mess.Thread, c card, repeatsRemarks bool) {
	outcome, _ := t.Outcome()
	status := map[mess.Status]string{
		mess.Pending: "Open", mess.Completed: "Done by " + outcome.From.String(), mess.Declined: "Declined by " + outcome.From.String(), mess.Cancelled: "Cancelled",
	}[t.Status]
	shown := []string{string(t.Ref), cmp.Or(a.heading, status, "Claimed by "+t.Executor.String())}
	for _, m := range marksIn(mess.Words(outcome.Content())) {
		shown = append(shown, m.String())
	}
	if slices.ContainsFunc(shown, func(text string) bool { return !strings.Contains(c.Text, text) }) || t.Status.Final() != (len(c.Buttons) == 0) {
		f.add(wrongCard, "%s should show %q, and shows %q with %q", a.mark, shown, c.Text, c.Buttons)
	}
	for _, m := range a.answers {
		if count := strings.Count(c.remarks(), m.String()); count == 0 || !repeatsRemarks {
			f.once(count, wrongNotes, wrongNotes, m)
		}
	}
}

func (f findings) checkMirror(tenant int, name string, files map[string]string, threads []mess.Thread) {
	parts := map[string][]mess.ThreadFile{}
	for path, data := range files {
		f.checkOwn(tenant, "the "+name, data)
		path = strings.TrimPrefix(path, store.ExchangeDir+"/")
		if p, ok := mess.ParseFilePath(path); ok && p.Part {
			dir := strings.TrimSuffix(path, "/"+p.Name)
			parts[dir] = append(parts[dir], mess.ThreadFile{Name: p.Name, Data: []byte(data)})
		}
	}
	if len(parts) != len(threads) {
		f.add(wrongMirror, "the %s of tenant %d has %d threads, not %d", name, tenant, len(parts), len(threads))
	}
	for _, t := range threads {
		decoded, err := mess.DecodeThread(parts[t.Dir()], mess.DecodeOptions{})
		if got := decoded.Thread; err != nil || got.Status != t.Status || len(got.Attachments) != len(t.Attachments) || !slices.Equal(marksIn(wordsOf(got)), marksIn(wordsOf(t))) {
			f.add(wrongMirror, "%s in the %s of tenant %d is %q with %v (%v)", t.Dir(), name, tenant, got.Status, marksIn(wordsOf(got)), err)
		}
	}
}
