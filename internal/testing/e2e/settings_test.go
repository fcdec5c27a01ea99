package e2e

import (
	"archive/zip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"messrelay/internal/testing/sim/githubsim"
	"messrelay/relay/auth"
)

// storedHome serves a stored tenant home with the room's channel, and gives a world in which
// its admin calls from elsewhere.
func (r *room) storedHome(env ...string) (h *hub, token string, admin *world) {
	h = r.bare.with(env...).hub(r.sharedBot())
	h.succeeds("tenant", "create", "home", "--channel", "bot="+r.chat.Channel())
	token = h.adminToken("home")
	return h, token, r.bare.with("MESS_URL="+h.url, "MESS_TOKEN="+token)
}

func TestAnAdminChangesTheSettingsOfAStoredTenant(t *testing.T) {
	t.Parallel()
	r, repository := discordRoom(t), githubsim.New(t, githubsim.Options{})
	h, token, admin := r.storedHome("MESS_GITHUB_API_URL=" + repository.APIURL())

	printed := admin.succeeds("settings")
	contains(t, admin.succeeds("settings", "set", "channels.bot.minPriority", "Normal"), "version 2")
	contains(t, admin.piping(printed, "settings", "apply", "-").is(t, 1).stderr, "changed since you read them")
	h.rest(token, "PUT", "/settings", `{"version": 2, "settings": {"channels": {"x": {"connection": "bot", "id": 123456789012345678}}, "limits": {"waits": 999}}}`).
		is(400, "channels.x.id: this channel is not known", "limits: only the relay's operator")
	admin.failsWith("only the relay's owner", "tenant", "limit", "home", "waits=999")
	contains(t, h.succeeds("settings", "--tenant", "default"), "Read-only")
	h.failsWith("config file", "settings", "set", "timezone", "UTC", "--tenant", "default")

	// An account is linked once it is proved, and a config item that cannot link it says so.
	linking := func(id, user string) string {
		return fmt.Sprintf("config: {executor: {id: %s, discord: %q, schedule: weekdays}, routing: {rules: [{match: {agent: boss}, prefer: %[1]s}]}}", id, user)
	}
	ben := r.chat.AddPerson("Ben")
	h.rest(token, "POST", "/messages", linking("ben", ben.ID)).is(400, "executors.ben.discord", "mess-relay link")
	h.rest(token, "POST", "/messages", "config: {executor: {id: ben, discord_id: 1}}").is(400, "has no key", "discord_id")
	h.rest(token, "POST", "/messages", "config: {executor: {id: ben, preferences: {min_priority: soon}}}").is(400, "min_priority")
	h.http(h.daemon().OwnerToken, "POST", exchanges+"default/messages", linking("ben", ben.ID)).is(403, "tenants.default.executors: ben: {discord:")
	h.rest(h.daemon().OwnerToken, "POST", "/messages", linking("ben", ben.ID)).is(200, `"configured":true`, "schedule of ben")
	h.rest(token, "POST", "/messages", "request: Feed the cat").is(200)
	r.cardIn(r.chat.DirectChannel(ben), "Feed the cat")

	// Nor does any other kind pass in silence.
	h.rest(token, "POST", "/messages", "config: {routing: {}}").is(400, "rules: []")
	h.rest(token, "POST", "/messages", "config: {executor: {id: cy, preferences: {quiet_hours: {enabled: true, from: '20:00'}}}}").is(400, "has no key", "from")
	h.rest(token, "POST", "/messages", "config: {executor: {id: cy, preferences: {quiet_hours: {start: '20:00'}}}}").is(200, "only with enabled: true")
	omits(t, h.rest(token, "POST", "/messages", "config: {executor: {id: cy}}").is(200).body, "ignored")
	admin.succeeds("settings", "set", "routes", "[{match: {min_priority: urgent}, to: [ben]}]")
	rules := h.rest(token, "POST", "/messages", "config: {routing: {rules: [{match: {agent: boss}, prefer: ben}, {match: {agent: cook, priority: urgent}, prefer: ben}]}}")
	omits(t, rules.is(200, "rule 2: route 1").body, "rule 1")
	admin.succeeds("settings", "unset", "routes")

	link := admin.start("link")
	link.says("Send this code")
	r.chat.Post(r.ana, r.chat.Channel(), r.chat.BotMention()+" "+regexp.MustCompile(`[A-Z2-7]{4}-[A-Z2-7]{4}`).FindString(link.stderr.String()))
	contains(t, link.wait().is(t, 0).stderr, "Ana now answers prompts")
	admin.succeeds("settings", "unset", "prompts")
	admin.succeeds("settings", "unset", "executors.ana")
	h.rest(token, "POST", "/messages", linking("anna", r.ana.ID)).is(200)
	contains(t, admin.succeeds("settings"), "anna:", r.ana.ID)

	// A repository is theirs if their token can write to it.
	mirror := func(token string) string { return fmt.Sprintf("{repo: %s, token: %s}", githubsim.Repo, token) }
	admin.failsWith("github: ", "settings", "set", "github", mirror("ghp_guess"))
	admin.piping(mirror(repository.Token()), "settings", "set", "github", "-").is(t, 0)
	printed = admin.succeeds("settings")
	omits(t, printed, repository.Token())
	admin.piping(printed+"timezone: Asia/Tokyo\n", "settings", "apply", "-").is(t, 0)
	h.must(repository.Await(h.ctx, func() bool { return strings.Contains(fmt.Sprint(repository.Files()), "Feed the cat") }))
	contains(t, admin.succeeds("journal", "--json"), `"action":"settings"`)
}

func TestTheStepsToLinkAnAccountWorkWithoutAConfigFile(t *testing.T) {
	t.Parallel()
	r := slackRoom(t)
	r.serve()
	h := &hub{world: r.world, url: r.daemon().URL}
	link := func(platform, user string) response {
		return h.http(r.daemon().OwnerToken, "POST", exchanges+"default/messages", fmt.Sprintf("config: {executor: {id: ana, %s: %q}}", platform, user))
	}
	link("telegram", "5550001").is(403, "mess-relay init telegram")
	refusal := link("slack", r.ana.ID).is(403, "first run `mess-relay init`")
	line, err := strconv.Unquote(`"` + regexp.MustCompile(`ana: \{.*?\}`).FindString(refusal.body) + `"`)
	r.must(err)

	r.succeeds("init", "--no-test")
	r.configure(strings.Replace(readFile(t, r.dir, "relay.yaml"), "  default:\n", "  default:\n    executors: {"+line+"}\n", 1))
	r.eventually("the account is linked", func() bool { return link("slack", r.ana.ID).status == http.StatusOK })
	r.post("Feed the cat")
	r.card("Feed the cat")
}

func TestAStrangersSecretsAreSealedAndReachNoPrivateAddress(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	h, token, admin := r.storedHome()
	url, received := listen(t, func(http.Header, []byte) bool { return true })
	key, backup := filepath.Join(h.dir, "relay", "secret.key"), filepath.Join(t.TempDir(), "backup")
	omits(t, h.succeeds("backup", backup+"-before"), "key")

	admin.succeeds("settings", "set", "channels.robot", "{webhook: 'https://robot.invalid/hunter2', min_priority: urgent}") // It gets no card.
	h.rest(token, "POST", "/messages", fmt.Sprintf("config: {executor: {id: vacuum, notifications: [{type: webhook, url: '%s/hunter2'}]}}", url)).is(200)
	h.rest(token, "PATCH", "/executors/mower", notifying(url+"/hunter2")).is(200)
	h.rest(token, "POST", "/notes", fmt.Sprintf(`{"text": "Backed up", "webhook": "%s/hunter2"}`, url))
	h.rest(token, "POST", "/messages", "request: Feed the cat").is(200)
	h.eventually("the three private ones are refused", func() bool {
		return strings.Count(h.rest(token, "GET", "/deliveries", "").body, "private or loopback") == 3
	})
	contains(t, h.succeeds("backup", backup), "need the key", "secret.key", "of 2 tenants")
	h.succeeds("stop")
	omits(t, readFile(t, filepath.Join(h.dir, "relay", "relay.db"))+h.server.stderr.String(), "hunter2")
	omits(t, received.String(), "Feed the cat", "Backed up")

	made := strings.TrimSpace(readFile(t, key))
	h.must(os.Remove(key))
	h.failsWith("there is none here", "serve")
	h.with("MESS_SECRET_KEY="+secretKey).failsWith("is another", "serve")
	elsewhere := newWorld(t)
	elsewhere.configure(r.sharedBot())
	elsewhere.failsWith("nothing was restored", "restore", backup)
	keyed := elsewhere.with("MESS_SECRET_KEY=" + made)
	contains(t, keyed.succeeds("restore", backup), "need the key")
	contains(t, keyed.succeeds("settings", "--tenant", "home"), "[secret of robot]")
	keyed.succeeds("stop")

	// Without the key, all but the secrets is kept.
	h.succeeds("restore", "--replace", "--forget-key", backup)
	contains(t, h.succeeds("tenant", "list", "--json"), "enter them again", "[secret of robot]")
	h.succeeds("tenant", "update", "home", "--channel", "bot="+r.chat.Channel())
	contains(t, h.succeeds("list", "--tenant", "home"), "Feed the cat")
}

func TestATenantIsLimitedSuspendedExportedAndDeleted(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	h, token, admin := r.storedHome()
	agent := h.token("home", auth.TokenSpec{Name: "house"})
	door := h.specimen(agent, "door")
	h.rest(agent, "POST", "/notes", `{"text": "Backed up"}`).is(200)
	h.rest(agent, "POST", "/mail/register", "").is(200)
	h.rest(agent, "POST", "/mail/messages", `{"room": "ops", "body": "Hello all"}`).is(200)
	card := r.card("The door")

	contains(t, h.succeeds("tenant", "limit", "home", "open_threads=1", "tokens=2", "storage=2 GiB"), "1 open, 2048 MiB")
	h.failsWith(`the nearest known key is "storage"`, "tenant", "limit", "home", "storag=1")
	admin.succeeds("settings", "set", "timezone", "UTC")
	contains(t, h.rest(agent, "POST", "/requests", `{"intent": "One more"}`).body, `"limit"`)
	admin.failsWith("may have 2 tokens", "token", "create", "--name", "third")

	wait := h.with("MESS_URL="+h.url, "MESS_TOKEN="+agent).start("wait", door.ref)
	contains(t, h.succeeds("tenant", "suspend", "home", "unpaid"), "suspended")
	contains(t, wait.wait().is(t, 1).stderr, "suspended it: unpaid")
	omits(t, h.rest("mess_home_"+strings.Repeat("0", 32), "GET", "/requests", "").is(401).body, "unpaid")
	admin.failsWith("only they can delete it", "tenant", "delete", "home", "--yes")
	file := filepath.Join(t.TempDir(), "home.zip")
	admin.succeeds("tenant", "export", file)
	contains(t, h.unzipped(file), "settings.json", "UTC", "journal.jsonl", "token.create", "Backed up", "Hello all", "note.txt\n"+private)
	contains(t, h.succeeds("import", file, "--tenant", "default"), door.ref)

	h.succeeds("tenant", "resume", "home")
	r.click(card, "Done")
	h.rest(agent, "GET", "/requests/"+door.ref, "").is(200, "completed")

	admin.failsWith("give its name, home", "tenant", "delete", "lab", "--yes")
	admin.succeeds("tenant", "delete", "home", "--yes")
	omits(t, readFile(t, filepath.Join(h.dir, "relay", "relay.db")), "Backed up", "Hello all")
	h.succeeds("tenant", "create", "home")
	h.rest(token, "GET", "/requests", "").is(401)
	h.failsWith("not found", "show", "--tenant", "home", door.ref)
}

// unzipped returns the name and the content of each file in a zip.
func (w *world) unzipped(path string) string {
	archive, err := zip.OpenReader(path)
	w.must(err)
	defer archive.Close()
	var all strings.Builder
	for _, f := range archive.File {
		content, err := f.Open()
		w.must(err)
		fmt.Fprintln(&all, f.Name)
		_, err = io.Copy(&all, content)
		w.must(err)
	}
	return all.String()
}

func TestAStoredTenantCannotFillTheHost(t *testing.T) {
	t.Parallel()
	h, token, admin := discordRoom(t).storedHome()
	ref := admin.post("Feed the cat")
	h.succeeds("tenant", "limit", "home", "text=300KiB", "tokens=2")
	h.rest(token, "POST", "/messages", "config: {executor: {id: ben, capabilities: "+strings.Repeat("x", 70_000)+"}}").is(413, "64 KiB")
	for range 7 {
		h.rest(token, "POST", "/tokens", `{"name": "brief"}`).is(201)
		h.rest(token, "DELETE", "/tokens/brief", "").is(200)
	}
	h.rest(token, "POST", "/tokens", `{"name": "brief"}`).is(413, "in a day")

	letter, sent := fmt.Sprintf(`{"room": "log", "body": %q}`, strings.Repeat("word ", 1000)), 0
	for sent < 100 && h.rest(token, "POST", "/mail/messages", letter).status == http.StatusOK {
		sent++
	}
	if sent < 40 || sent == 100 {
		t.Errorf("%d letters of 5 KB were stored", sent)
	}
	admin.failsWith("limits.text", "ask", "Feed the dog")
	admin.succeeds("done", ref, "Fed")
	h.succeeds("tenant", "limit", "home", "text=100KiB")
	admin.run("ask", "--no-wait", "Feed the dog")
	h.awaitSuspended("home", true)
}
