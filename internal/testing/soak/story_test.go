//go:build linux

package soak

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"regexp"
	"strconv"
	"time"

	"messrelay/internal/api"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/ops"
	"messrelay/relay/prompts"
	"messrelay/relay/requests"
)

// mark stands in everything that is said, so that it can be traced. The
// request's own has the turn 0.
type mark struct{ tenant, request, turn int }

func (m mark) String() string { return fmt.Sprintf("t%dr%dn%dx", m.tenant, m.request, m.turn) }

var markPattern = regexp.MustCompile(`t(\d+)r(\d+)n(\d+)x`)

func marksIn(text string) []mark {
	var marks []mark
	for _, match := range markPattern.FindAllStringSubmatch(text, -1) {
		number := func(i int) int { n, _ := strconv.Atoi(match[i]); return n }
		marks = append(marks, mark{number(1), number(2), number(3)})
	}
	return marks
}

// acknowledged is what an agent and some people were told had gone through. A
// reply counts once the chat shows it, whether or not a daemon is running.
type acknowledged struct {
	mark mark
	ref  mess.Ref
	// said holds people's words, and answers the agent's.
	said, answers []mark
	// photos holds hashes.
	photos []string
	clicks []click
	// claimed is set if anybody's claim was answered, and granted holds those who
	// were told by name that theirs had won.
	claimed bool
	granted []string
	status  mess.Status
	// heading is what the card says in the end, unless the status tells.
	heading string
	// values holds a form's, in JSON.
	values string
	// decision is what a prompt's hook was told.
	decision prompts.Decision
	// webhook names a channel that was added to the settings meanwhile.
	webhook string
}

// click is one that must have led to a status or a vote, in the name of a chat account.
type click struct{ account, led string }

// story plays one request from start to end. After an error its steps do nothing.
type story struct {
	acknowledged
	ctx    context.Context
	tenant *tenant
	random *rand.Rand
	card   sim.Message
	turns  int
	// beside is set where people use Discord's Reply, and open no thread.
	beside bool
	err    error
}

func newStory(ctx context.Context, t *tenant, request int, seed uint64) *story {
	s := &story{ctx: ctx, tenant: t, random: rand.New(rand.NewPCG(seed, uint64(t.number+1)<<32|uint64(request)))}
	s.mark = mark{tenant: t.number, request: request}
	s.beside = s.random.IntN(2) == 0
	return s
}

var plots = []func(*story){
	func(s *story) { // Four claim at once, and the winner finishes.
		s.ask("")
		s.finishAs(s.raceToClaim())
	},
	func(s *story) { // A question is answered.
		s.ask("")
		s.reply(s.tenant.ana, "Which door, %s?")
		s.await(mess.NeedsInput)
		s.answer()
		s.reply(s.tenant.ana, "!done It is shut, %s")
		s.await(mess.Completed)
	},
	func(s *story) { // Words and then a photo, which Slack may deliver in reverse.
		s.ask("image")
		s.outOfOrder(func() {
			s.reply(s.tenant.bo, "On my way, %s")
			s.reply(s.tenant.bo, "Here it is, %s", s.photo())
		})
		s.await(mess.Completed)
	},
	func(s *story) { // A form with a photo.
		s.ask("image")
		s.fill(s.tenant.ana, "Answer", s.photo())
		s.await(mess.Completed)
	},
	func(s *story) { // A plain answer.
		s.ask("text")
		s.reply(s.tenant.bo, "It is shut, %s")
		s.await(mess.Completed)
	},
	func(s *story) { // A claim, a word from somebody else, and a click on Done.
		s.ask("")
		s.click(s.tenant.ana, "Claim", mess.Claimed)
		s.claimed = true
		s.await(mess.Claimed)
		s.reply(s.tenant.bo, "The key is under the mat, %s")
		s.click(s.tenant.ana, "Done", mess.Completed)
		s.await(mess.Completed)
	},
	(*story).readMeter,
	(*story).approveTogether,
	(*story).prompt,
	func(s *story) { // An assistant asks, and the settings change meanwhile.
		s.askAsAssistant("text")
		s.reply(s.tenant.bo, "It is shut, %s")
		s.addWebhook()
		s.await(mess.Completed)
	},
	func(s *story) { // A refusal.
		s.ask("")
		s.fill(s.tenant.bo, "Decline")
		s.await(mess.Declined)
	},
	func(s *story) { // The agent gives up, perhaps before there is a card; or nobody answers.
		s.request("")
		if s.status = mess.Pending; s.random.IntN(8) > 0 {
			s.step("pausing", func() error { return pause(s.ctx, time.Duration(s.random.IntN(50))*time.Millisecond) })
			s.send(fmt.Sprintf("{re: %s, MESS: [{cancel: {reason: no need}}]}", s.ref))
			s.status = mess.Cancelled
		}
	},
}

func (s *story) step(what string, do func() error) {
	if s.err != nil {
		return
	}
	if err := do(); err != nil {
		s.err = fmt.Errorf("%s (%s), %s: %w", s.mark, s.ref, what, err)
	}
}

func (s *story) nextMark() mark {
	s.turns++
	return mark{s.mark.tenant, s.mark.request, s.turns}
}

// send loses one answer in four, and then sends again. Tenants use the same keys.
func (s *story) send(text string) (receipt requests.Receipt) {
	key := fmt.Sprint(s.mark.request, "-", s.nextMark().turn)
	for try := range 1 + s.random.IntN(4)/3 {
		// From one connection, a repeated request would be known by its words too.
		as := api.ClientOptions{Tenant: s.tenant.name, Connection: fmt.Sprint("window", try)}
		s.step("sending", func() (err error) {
			receipt, err = call(s.ctx, s.tenant.fleet, as, func(c *api.Client) (requests.Receipt, error) {
				return ops.Send.Call(s.ctx, c, requests.Sending{Text: text, Key: key})
			})
			return err
		})
	}
	return receipt
}

// request takes more of the request's keys, in YAML.
func (s *story) request(more string) {
	if receipt := s.send(fmt.Sprintf("MESS: [{request: {intent: Check the door %s, %s}}]", s.mark, more)); s.err == nil {
		s.ref = receipt.Threads[0].Thread.Ref
	}
}

func (s *story) ask(hint string) {
	s.request("response_hint: [" + hint + "]")
	s.findCard()
}

func (s *story) findCard() {
	s.step("looking for the card", func() (err error) {
		s.card, err = s.tenant.card(s.ctx, s.mark, s.ref)
		return err
	})
}

func (s *story) answer() {
	m := s.nextMark()
	if s.send(fmt.Sprintf("{re: %s, MESS: [{answer: {value: The north one %s}}]}", s.ref, m)); s.err == nil {
		s.answers = append(s.answers, m)
	}
}

// await waits as the agent does, so a wait that is never woken ends the story.
func (s *story) await(status mess.Status) (thread mess.Thread) {
	s.step("waiting until it is "+string(status), func() error {
		for seen := 0; thread.Status != status; {
			waited, err := call(s.ctx, s.tenant.fleet, api.ClientOptions{Tenant: s.tenant.name}, func(c *api.Client) (requests.Waited, error) {
				return ops.Wait.Call(s.ctx, c, requests.Wait{Ref: string(s.ref), Seen: map[mess.Ref]int{s.ref: seen}, Timeout: relay.MaxWait})
			})
			if err != nil {
				return err
			}
			thread, seen = waited.Threads[0].Thread, waited.Threads[0].Revision
			if thread.Status != status && (thread.Status.Final() || thread.Status.NeedsAgent()) {
				return fmt.Errorf("it is %s", thread.Status)
			}
		}
		s.status = status
		return nil
	})
	return thread
}

func (s *story) reply(who sim.Person, format string, files ...sim.File) {
	s.step("replying", func() error {
		m := s.nextMark()
		s.write(who, fmt.Sprintf(format, m), files...)
		s.note(m, files)
		return nil
	})
}

func (s *story) write(who sim.Person, text string, files ...sim.File) {
	if discord, is := s.tenant.chat.(*discordsim.Server); is && s.beside {
		discord.ReplyInChannel(who, s.card, text, files...)
	} else {
		s.tenant.chat.Reply(who, s.card, text, files...)
	}
}

func (s *story) note(said mark, files []sim.File) {
	s.said = append(s.said, said)
	for _, f := range files {
		s.photos = append(s.photos, fmt.Sprintf("%x", sha256.Sum256(f.Data)))
	}
}

func (s *story) outOfOrder(do func()) {
	if slack, ok := s.tenant.chat.(*slacksim.Server); ok && s.random.IntN(2) == 0 {
		slack.Reorder(do)
	} else {
		do()
	}
}

// photo is noise, so no two are alike.
func (s *story) photo() sim.File {
	picture := image.NewGray(image.Rect(0, 0, 48, 48))
	for i := range picture.Pix {
		picture.Pix[i] = byte(s.random.Uint32())
	}
	var data bytes.Buffer
	_ = png.Encode(&data, picture) // A buffer takes anything.
	return sim.File{Name: "door.png", Type: "image/png", Data: data.Bytes()}
}

// describe says where a story got stuck.
func (s *story) describe() string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), 5*time.Second)
	defer cancel()
	view, _ := call(ctx, s.tenant.fleet, s.tenant.admin(), func(c *api.Client) (requests.View, error) {
		return ops.Get.Call(ctx, c, requests.Lookup{Ref: string(s.ref)})
	})
	text := fmt.Sprintf("%sdeliveries: %+v\ncard: %s\n", wordsOf(view.Thread), view.Deliveries, s.card.ID)
	if s.card.ID == "" {
		return text
	}
	for _, m := range s.tenant.chat.Thread(s.card) {
		text += fmt.Sprintf("beneath it: %s %q %s\n", m.ID, m.Text, m.Reactions)
	}
	return text
}
