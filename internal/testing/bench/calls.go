package main

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/slacksim"
)

var (
	tapCalls      = line{work: "A request answered by one tap", target: 2}
	strangerCalls = line{work: "The same, by someone whom the relay has not seen for a week", target: 2}
	replyCalls    = line{work: "A claim and a reply", target: 4}
)

// measureCalls prints how many requests each platform's API gets, from a tool call to the final card.
func measureCalls(s *scope, program string, w io.Writer) {
	calls := map[string]map[line]int{
		"Discord": countCalls(s, program, discordsim.New(s, discordsim.Options{})),
		"Slack":   countCalls(s, program, slacksim.New(s, slacksim.Options{})),
	}
	printRows(w, "Platform calls", []string{"Discord", "Slack"}, []line{tapCalls, strangerCalls, replyCalls},
		func(l line) string { return l.format(l.target) },
		func(l line, platform string) string { return l.judge(float64(calls[platform][l])) })
}

func countCalls(s *scope, program string, chat sim.Chat) map[line]int {
	home := s.TempDir()
	site := &site{scope: s, program: program, dir: filepath.Join(home, "mess")}
	site.env = append(chat.Env(), "HOME="+home, "MESS_DIR="+site.dir, "MESS_LISTEN=127.0.0.1:0")
	defer site.stop()
	a := site.agent()
	defer a.leave()

	cost := func(steps ...func(card sim.Message)) int {
		before := chat.Calls(sim.AnyCall)
		ref, _ := a.ask(s)
		s.until("the bot is connected", chat.Connected)
		card := func() sim.Message {
			cards := chat.Messages(chat.Channel())
			return cards[slices.IndexFunc(cards, func(card sim.Message) bool { return strings.Contains(card.Text, ref) })]
		}
		for _, step := range steps {
			site.awaitCards()
			step(card())
		}
		s.until("the card is final", func() bool { return len(card().Buttons) == 0 })
		site.awaitCards()
		return chat.Calls(sim.AnyCall) - before
	}
	ana := chat.AddPerson("Ana")
	press := func(who sim.Person, label string) func(sim.Message) {
		return func(card sim.Message) { must(chat.Click(s.ctx, who, card, label)) }
	}
	reply := func(card sim.Message) { chat.Reply(ana, card, "It is closed") }

	cost(reply) // This one also bears the calls of the daemon's start.
	return map[line]int{
		tapCalls:      cost(press(ana, "Done")),
		strangerCalls: cost(press(chat.AddPerson("Bo"), "Done")),
		replyCalls:    cost(press(ana, "Claim"), reply),
	}
}
