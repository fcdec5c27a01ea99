package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/internal/testing/sim/telegramsim"
)

func TestTheHostingGuideLeadsToARelayThatTakesSignUps(t *testing.T) {
	t.Parallel()
	guide := strings.ReplaceAll(readFile(t, moduleRoot, "docs", "hosting.md"), "https://mess.example.org", publicSite)
	discord, slack, telegram := discordsim.New(t, discordsim.Options{}), slacksim.New(t, slacksim.Options{}), telegramsim.New(t, telegramsim.Options{})
	r := newRoom(t, discord)
	r.world = r.bare.with("MESS_DISCORD_API_URL="+discord.APIURL(), "MESS_SLACK_API_URL="+slack.APIURL(), "MESS_TELEGRAM_API_URL="+telegram.APIURL())
	r.configure(strings.NewReplacer("123456789012345678", discord.BotID(), "1000.2000", slacksim.ClientID).Replace(codeBlocks(guide, "yaml")[0]))
	for name, secret := range map[string]string{
		"secret.key": strings.Repeat("0123456789abcdef", 4), "discord.token": discord.Token(), "discord.secret": discord.ClientSecret(),
		"slack.secret": slack.ClientSecret(), "slack.signing": slack.SigningSecret(), "telegram.token": telegram.Token(),
	} {
		r.must(os.WriteFile(filepath.Join(r.dir, name), []byte(secret+"\n"), 0o600))
	}
	redirects := []string{publicSite + "/install/discord/callback", publicSite + "/login/discord/callback"}
	contains(t, guide, redirects...)
	discord.AllowRedirect(redirects...)

	r.succeeds("doctor")
	r.serve()
	browser, chess := r.visitor(), newClub(discord, "Chess")
	browser.visit("/ready").is(200)
	browser.visit("/").is(401, "Add to Discord", "Add to Slack", "Add to Telegram")
	chess.BrowseAs(chess.bo)
	browser.visit("/install/discord").is(200, "/mess-setup")
	contains(t, r.types(chess.bo, chess.Channel(), "/mess-setup"), "All set")
	browser.visit("/login/discord").is(200)
	browser.visit("/console").is(200, "Chess")
	contains(t, r.succeeds("tenant", "list"), chess.tenant)
}
