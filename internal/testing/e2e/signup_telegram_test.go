package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"messrelay/internal/testing/sim/telegramsim"
)

func TestATelegramGroupsAdminPairsItByALink(t *testing.T) {
	t.Parallel()
	chat := telegramsim.New(t, telegramsim.Options{})
	r := newRoom(t, chat)
	r.world = r.bare
	bot := fmt.Sprintf("connections: {bot: {type: telegram, token: %q, api_url: %q, signup: open}}\n", chat.Token(), chat.APIURL())
	r.configure(bot)
	r.failsWith("set public_url", "serve")
	r.configure(bot + "public_url: " + publicSite)
	r.serve()
	group, bo := chat.AddGroup("Chess"), chat.AddStranger("Bo")
	tenant := "telegram" + group
	chat.SetStatus(bo, group, "administrator")
	browser := r.visitor()
	browser.visit("/install/telegram").is(303)
	install := browser.at

	r.must(chat.Open(r.ana, install, group))
	contains(t, r.answerTo(r.ana, 0), "Only an admin")

	// The bot cannot tell who an anonymous admin is, nor write to Bo yet. Its link gives Ana nothing.
	privately := func(count int) (link string) {
		r.await("the bot offers a private answer", func() bool {
			var links []string
			for _, m := range chat.Messages(group) {
				for _, answer := range chat.Thread(m) {
					omits(t, answer.Text+fmt.Sprint(answer.HiddenLinks), "/signin/")
					links = append(links, regexp.MustCompile(`https://t\.me/\S+`).FindString(answer.Text))
					link = links[len(links)-1]
				}
			}
			return len(links) == count
		})
		return link
	}
	chat.PostAnonymously(group, "/setup"+chat.BotMention())
	r.must(chat.Open(r.ana, privately(1), ""))
	contains(t, r.answerTo(r.ana, 1), "Only an admin")
	omits(t, r.succeeds("tenant", "list"), tenant)
	r.must(chat.Open(bo, install, group))
	r.must(chat.Open(bo, privately(2), ""))
	answer := r.answerTo(bo, 0)
	contains(t, answer, "Open the console", publicSite+"/mcp")
	browser.useLink(answer)
	contains(t, browser.at, "/console")
	inChess := r.with("MESS_TENANT=" + tenant)
	inChess.post("Wind the clocks")
	r.cardIn(group, "Wind the clocks")

	// The tenant follows the group to its new ID.
	moved := chat.Migrate(bo, group)
	contains(t, r.types(bo, moved, "/setup"+chat.BotMention()), "already")
	inChess.post("Sweep the hall")
	r.cardIn(moved, "Sweep the hall")
	if listed := r.succeeds("tenant", "list"); strings.Count(listed, "\ntelegram-") != 1 {
		t.Errorf("want one tenant:\n%s", listed)
	}
	r.visitor().useLink(r.types(r.ana, moved, "/signin"+chat.BotMention())).is(200, "Sweep the hall")
	chat.SetStatus(r.ana, moved, "left")
	omits(t, r.types(r.ana, moved, "/signin"+chat.BotMention()), "/signin/")

	chat.SetBotAccess(moved, false)
	r.awaitSuspended(tenant, true)
	chat.SetBotAccess(moved, true)
	r.awaitSuspended(tenant, false)

	// Without the bot, nobody can tell that Bo is an admin no more.
	chat.SetStatus(bo, moved, "left")
	chat.SetBotAccess(moved, false)
	r.awaitSuspended(tenant, true)
	before := len(chat.Private(bo))
	r.must(chat.Open(bo, "https://t.me/"+chat.BotMention()[1:]+"?start=signin_"+moved+"_0_", ""))
	contains(t, r.answerTo(bo, before), "cannot confirm your role", publicSite+"/install/bot")
}
