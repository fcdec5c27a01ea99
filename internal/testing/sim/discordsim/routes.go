package discordsim

import (
	"net/http"
	"strings"

	"messrelay/internal/testing/sim"
)

// A handler runs under the server's lock. It returns the answer's body, nil for
// none, or a response for full control.
type handler func(*request) (any, *refusal)

type route struct {
	// pattern is spelled as in Discord's OpenAPI description.
	pattern string
	handle  handler
	call    sim.Call
	created bool // success is 201
	// undescribed is set for a route that the shared excerpt of the description lacks.
	undescribed bool
}

// needsToken is false where the address itself is the credential, or none is needed.
func (rt route) needsToken() bool {
	return rt.pattern != "GET /gateway" && !strings.Contains(rt.pattern, "_token}")
}

func constant[T any](body func() T) handler {
	return func(*request) (any, *refusal) { return body(), nil }
}

func (s *Server) apiRoutes() []route {
	const (
		oneChannel = "/channels/{channel_id}"
		oneMessage = oneChannel + "/messages/{message_id}"
		reaction   = oneMessage + "/reactions/{emoji_name}/@me"
		oneGuild   = "/guilds/{guild_id}"
		app        = "/applications/{application_id}"
		hook       = "/webhooks/{webhook_id}/{webhook_token}"
	)
	anyGuild := func(h handler) handler { return s.inGuild(func(r *request, _ *Guild) (any, *refusal) { return h(r) }) }
	return []route{
		{pattern: "GET /gateway", handle: constant(func() object { return object{"url": s.gatewayURL()} })},
		{pattern: "GET /gateway/bot", handle: constant(s.gatewayForBot)},
		{pattern: "GET /users/@me", handle: constant(func() *user { return s.bot })},
		{pattern: "GET /users/@me/guilds", handle: s.myGuilds},
		{pattern: "POST /users/@me/channels", handle: s.openDirectChannel},
		{pattern: "GET /applications/@me", handle: constant(s.application)},
		{pattern: "GET /oauth2/applications/@me", handle: constant(s.application)},
		{pattern: "GET " + app + "/commands", handle: s.getCommands},
		{pattern: "POST " + app + "/commands", handle: s.createCommand, created: true, undescribed: true},
		{pattern: "PUT " + app + "/commands", handle: s.putCommands},
		{pattern: "GET " + app + oneGuild + "/commands", handle: anyGuild(s.getCommands)},
		{pattern: "PUT " + app + oneGuild + "/commands", handle: anyGuild(s.putCommands)},

		{pattern: "GET " + oneGuild, handle: s.inGuild(getGuild)},
		{pattern: "GET " + oneGuild + "/channels", handle: s.inGuild(getChannels)},
		{pattern: "GET " + oneGuild + "/roles", handle: s.inGuild(getRoles)},
		{pattern: "GET " + oneGuild + "/members/{user_id}", handle: s.inGuild(getMember)},
		{pattern: "GET " + oneGuild + "/threads/active", handle: s.inGuild(activeThreads)},

		{pattern: "GET " + oneChannel, handle: s.inChannel(getChannel)},
		{pattern: "PATCH " + oneChannel, handle: s.inChannel(s.editThread)},
		{pattern: "GET " + oneChannel + "/messages", handle: s.inChannel(s.listMessages), call: sim.ReadBack},
		{pattern: "POST " + oneChannel + "/messages", handle: s.inChannel(s.createMessage), call: sim.PostCard},
		{pattern: "GET " + oneMessage, handle: s.onMessage(s.getMessage)},
		{pattern: "PATCH " + oneMessage, handle: s.onMessage(s.editMessage), call: sim.EditCard},
		{pattern: "DELETE " + oneMessage, handle: s.onMessage(s.deleteMessage), call: CallDelete},
		{pattern: "GET " + oneMessage + "/reactions/{emoji_name}", handle: s.onMessage(s.listReactions), undescribed: true},
		{pattern: "PUT " + reaction, handle: s.onMessage(s.addReaction), call: sim.React},
		{pattern: "DELETE " + reaction, handle: s.onMessage(removeReaction)},

		{pattern: "POST " + oneMessage + "/threads", handle: s.onMessage(s.startThread), call: sim.OpenThread, created: true},
		{pattern: "POST " + oneChannel + "/threads", handle: s.inChannel(s.createForumPost), call: sim.PostCard, created: true},
		{pattern: "GET " + oneChannel + "/threads/archived/public", handle: s.inChannel(s.archivedThreads)},
		{pattern: "PUT " + oneChannel + "/thread-members/@me", handle: s.inChannel(s.addThreadMember)},
		{pattern: "PUT " + oneChannel + "/thread-members/{user_id}", handle: s.inChannel(s.addThreadMember)},

		{pattern: "POST /interactions/{interaction_id}/{interaction_token}/callback", handle: s.answerInteraction, call: CallAnswer},
		{pattern: "GET " + hook, handle: s.getWebhook},
		{pattern: "POST " + hook, handle: s.executeWebhook, call: CallWebhook},
		{pattern: "GET " + hook + "/messages/@original", handle: s.onHookMessage(s.getHookMessage)},
		{pattern: "PATCH " + hook + "/messages/@original", handle: s.onHookMessage(s.reviseMessage)},
		{pattern: "DELETE " + hook + "/messages/@original", handle: s.onHookMessage(s.deleteHookMessage)},
		{pattern: "GET " + hook + "/messages/{message_id}", handle: s.onHookMessage(s.getHookMessage)},
		{pattern: "PATCH " + hook + "/messages/{message_id}", handle: s.onHookMessage(s.reviseMessage)},
		{pattern: "DELETE " + hook + "/messages/{message_id}", handle: s.onHookMessage(s.deleteHookMessage)},
	}
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	for _, rt := range s.apiRoutes() {
		method, path, _ := strings.Cut(rt.pattern, " ")
		for _, base := range []string{"/api", "/api/v9", "/api/v10"} {
			mux.Handle(method+" "+base+path, s.serveAPI(rt))
		}
	}
	s.oauthRoutes(mux)
	mux.HandleFunc("GET /{$}", s.serveGateway)
	mux.HandleFunc("GET "+resumePath, s.serveGateway)
	mux.HandleFunc("GET "+resumePath+"/{$}", s.serveGateway)
	mux.HandleFunc("GET /attachments/{channel}/{id}/{name}", s.serveFile)
	mux.HandleFunc("GET /ephemeral-attachments/{channel}/{id}/{name}", s.serveFile)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		unlock := s.write()
		answer := s.refused(r.Method+" "+r.URL.Path, errNoRoute)
		unlock()
		s.send(w, r, answer)
	})
	return mux
}
