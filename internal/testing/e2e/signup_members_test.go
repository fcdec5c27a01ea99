package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/githubsim"
)

func TestAccessToASignedUpTenantFollowsTheChat(t *testing.T) {
	r, chat, config := hostedDiscord(t, "signup: open")
	front, chess, repository := newFront(t), newClub(chat, "Chess"), githubsim.New(t, githubsim.Options{})
	cy, di := chess.AddPerson("Cy"), chess.AddPerson("Di")
	chess.SetMember(di, chess.managers)
	r.world = r.with("MESS_GITHUB_API_URL=" + repository.APIURL())
	config = strings.Replace(config, publicSite, front.URL, 1)
	h, operator := front.before(r.hub(config)), r.with("MESS_TENANT="+chess.tenant)
	// After a restart, the daemon has yet to ask Discord about any role.
	restart := func() {
		h.succeeds("stop")
		front.before(r.hub(config))
	}
	signIn := func(who sim.Person, command string) *visitor {
		v, answer := h.visitor(), r.types(who, chess.Channel(), command)
		v.load(h.url+"/signin", url.Values{"link": {regexp.MustCompile(`\S+/signin/\S+`).FindString(answer)}}).is(303)
		return v
	}
	adminsToken := func(v *visitor, name string) (string, *world) {
		page := h.url + "/console/access"
		made := v.load(page, url.Values{"token": {v.load(page, nil).input("token")}, "name": {name}, "role": {"admin"}}).is(200)
		token := regexp.MustCompile(`mess_discord-\w+`).FindString(made.body)
		return token, r.bare.with("MESS_URL="+h.url, "MESS_TOKEN="+token)
	}
	mirrored := func(text string) bool { return strings.Contains(fmt.Sprint(repository.Files()), text) }

	bo, a := signIn(chess.bo, "/mess-setup"), h.app("Claude")
	bo.load(a.consentPage(), nil).is(200, "Chess", chess.tenant)
	pair := a.grantedBy(bo, "")
	h.tryMCP(pair.access).is(200)
	member, board := signIn(cy, "/mess-signin"), chess.AddChannel("board")
	r.types(chess.bo, board, "/mess-setup")
	token, byBo := adminsToken(bo, "laptop")
	mirror := fmt.Sprintf("{repo: %s, token: %s}", githubsim.Repo, repository.Token())
	byBo.piping(regexp.MustCompile(`version: \d+`).FindString(byBo.succeeds("settings"))+fmt.Sprintf(`
channels: {hall: {connection: bot, id: %q}, board: {connection: bot, id: %q, room: board}}
executors: {cy: {discord: %q}}
routes: [{to: [hall, cy]}]
share_threads: true
members_grant_apps: true
github: %s`, chess.Channel(), board, cy.ID, mirror), "settings", "apply", "-").is(t, 0)

	// An admin's app shares what the tenant does, and a member's does not.
	ref := operator.post("Sack the treasurer")
	direct := r.cardIn(chat.DirectChannel(cy), "treasurer")
	h.must(repository.Await(h.ctx, func() bool { return mirrored("treasurer") }))
	bos, cys := h.remote(pair.access), h.remote(a.grantedBy(member, "cys-app").access)
	bos.call("mess_status", args{"ref": ref}).has("treasurer")
	contains(t, cys.refused("mess_status", args{"ref": ref}), "not_found")
	bos.call("post", args{"channel": "board", "body": "The vote is on Monday"})
	bos.call("search", args{"text": "vote"}).has("Monday")
	contains(t, cys.refused("read_channel", args{"channel": "board"}), "bridged")
	omits(t, cys.call("search", args{"text": "vote"}).text, "Monday")

	// What is typed during a suspension is fetched after it.
	asked := operator.post("When is the dinner?")
	hall := r.cardIn(chess.Channel(), "dinner")
	r.eventually("all is delivered", func() bool {
		return !strings.Contains(h.http(r.daemon().OwnerToken, "GET", exchanges+chess.tenant+"/deliveries", "").body, "destination")
	})
	r.succeeds("tenant", "suspend", chess.tenant, "unpaid")
	chat.Reply(di, hall, "Not before May")
	contains(t, r.types(di, chess.Channel(), "/mess"), "unpaid")
	r.succeeds("tenant", "resume", chess.tenant)
	r.eventually("the reply is fetched", func() bool { return strings.Contains(operator.succeeds("show", asked), "Not before May") })
	contains(t, operator.succeeds("journal", "--actor", "operator"), "tenant.suspend", "tenant.resume")

	// Bo loses the role and Cy leaves. Neither does anything that would show it.
	receiver, _ := listen(t, func(http.Header, []byte) bool { return true })
	h.http(token, "POST", exchanges+chess.tenant+"/messages", fmt.Sprintf(`config: {executor: {id: robot, notifications: [{type: webhook, url: %q}]}}`, receiver)).is(200)
	chess.SetAvailable(false)
	restart()
	a.refresh(pair).is(503)
	chess.SetAvailable(true)
	chess.SetMember(chess.bo)
	chess.RemoveMember(cy)
	restart()
	operator.post("Count the votes")
	r.cardIn(chess.Channel(), "votes")
	r.eventually("the messages and the mirror are stopped", func() bool {
		health := h.http(r.daemon().OwnerToken, "GET", exchanges+chess.tenant+"/health", "").body
		return strings.Contains(health, "not a member") && strings.Contains(health, "enter its token again")
	})
	operator.succeeds("settings", "unset", "routes")
	operator.post("Book the hall")
	r.eventually("the webhook is stopped", func() bool { return strings.Contains(operator.succeeds("deliveries"), "enter its address again") })
	_, err := chat.Click(r.ctx, cy, direct, "Done")
	r.must(err)
	contains(t, operator.succeeds("journal", "--refused", "--actor", "cy"), "forbidden")
	if status := operator.request(ref).Status; status.Final() {
		t.Errorf("after a click by someone who has left, the request is %s", status)
	}
	omits(t, fmt.Sprint(repository.Files(), chat.Messages(chat.DirectChannel(cy))), "Count the votes")
	a.refresh(pair).is(400, "invalid_grant")
	h.tryMCP(pair.access).is(401)

	_, byDi := adminsToken(signIn(di, "/mess-signin"), "desk")
	byDi.piping(mirror, "settings", "set", "github", "-").is(t, 0)
	h.must(repository.Await(h.ctx, func() bool { return mirrored("votes") }))
}
