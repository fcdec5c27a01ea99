package discordsim

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"messrelay/internal/testing/sim"
)

// oauth is the application's OAuth2 page in the Developer Portal, and what it has handed out.
type oauth struct {
	redirects     []string
	codes, tokens map[string]consent
	// browser is who opens the authorize page, and the guild that they pick there.
	browser consent
}

type consent struct {
	who      *user
	guild    *Guild
	redirect string
	scopes   []string
}

// ClientSecret goes with BotID, which is the client's ID too.
func (s *Server) ClientSecret() string { return "secret-of-" + s.bot.ID }

// AllowRedirect registers addresses to which a browser may be sent back.
func (s *Server) AllowRedirect(addresses ...string) {
	defer s.write()()
	s.oauth.redirects = append(s.oauth.redirects, addresses...)
}

// BrowseAs says who agrees to whatever the authorize page asks, from now on. They add the bot to this guild.
func (g *Guild) BrowseAs(p sim.Person) {
	defer g.server.write()()
	g.server.oauth.browser = consent{who: g.server.person(p), guild: g}
}

// HideFromMembers makes a channel private to the bot, and to those who administer the guild.
func (s *Server) HideFromMembers(channelID string) {
	defer s.write()()
	c := mustFind("channel", s.channels, channelID)
	c.Overwrites = []overwrite{{ID: c.GuildID, Deny: ViewChannel}, {ID: c.guild.botRole, Allow: ViewChannel}}
}

func (s *Server) oauthRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET /oauth2/authorize", s.authorize)
	for _, base := range []string{"/api", "/api/v10"} {
		mux.HandleFunc("POST "+base+"/oauth2/token", s.issueToken)
	}
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	defer s.write()()
	query, c := r.URL.Query(), s.oauth.browser
	c.redirect, c.scopes = query.Get("redirect_uri"), strings.Fields(query.Get("scope"))
	if err := s.checkAuthorize(query, c); err != nil {
		s.Violate("GET /oauth2/authorize: %v", err)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	back := url.Values{"state": {query.Get("state")}}
	switch installs := slices.Contains(c.scopes, "bot"); {
	case c.who == nil, installs && c.guild.permissionsOf(c.who)&ManageGuild == 0:
		back.Set("error", "access_denied")
	case installs:
		if c.guild.removed {
			c.guild.join()
		}
		back.Set("guild_id", c.guild.guildID)
		back.Set("permissions", query.Get("permissions"))
		fallthrough
	default:
		if s.oauth.codes == nil {
			s.oauth.codes, s.oauth.tokens = map[string]consent{}, map[string]consent{}
		}
		back.Set("code", rand.Text())
		s.oauth.codes[back.Get("code")] = c
	}
	http.Redirect(w, r, c.redirect+"?"+back.Encode(), http.StatusFound)
}

func (s *Server) checkAuthorize(query url.Values, c consent) error {
	unknown := func(scope string) bool {
		return !slices.Contains([]string{"bot", "applications.commands", "identify", "guilds"}, scope)
	}
	switch {
	case query.Get("client_id") != s.bot.ID:
		return errors.New("unknown application")
	case query.Get("response_type") != "code" || query.Get("state") == "":
		return errors.New("it must ask for a code, and have a state")
	case !slices.Contains(s.oauth.redirects, c.redirect):
		return fmt.Errorf("the redirect_uri %q is not registered", c.redirect)
	case len(c.scopes) == 0 || slices.ContainsFunc(c.scopes, unknown):
		return fmt.Errorf("invalid scope %q", c.scopes)
	}
	return nil
}

func (s *Server) issueToken(w http.ResponseWriter, r *http.Request) {
	id, secret, basic := r.BasicAuth()
	if !basic {
		id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	code, redirect := r.PostFormValue("code"), r.PostFormValue("redirect_uri")
	unlock := s.write()
	c, known := s.oauth.codes[code]
	var answer response
	switch {
	case r.Header.Get("Content-Type") != "application/x-www-form-urlencoded", r.PostFormValue("grant_type") != "authorization_code", !userAgentPattern.MatchString(r.UserAgent()):
		s.Violate("POST /oauth2/token: it takes a form with grant_type=authorization_code, from a DiscordBot")
		answer = jsonResponse(http.StatusBadRequest, object{"error": "invalid_request"})
	case id != s.bot.ID || secret != s.ClientSecret():
		answer = jsonResponse(http.StatusUnauthorized, object{"error": "invalid_client"})
	case !known || c.redirect != redirect:
		answer = jsonResponse(http.StatusBadRequest, object{"error": "invalid_grant"})
	default:
		delete(s.oauth.codes, code)
		token := rand.Text()
		s.oauth.tokens["Bearer "+token] = c
		body := object{"access_token": token, "token_type": "Bearer", "expires_in": 604800, "refresh_token": rand.Text(), "scope": strings.Join(c.scopes, " ")}
		if slices.Contains(c.scopes, "bot") {
			body["guild"] = c.guild.wire()
		}
		answer = jsonResponse(http.StatusOK, body)
	}
	unlock()
	s.send(w, r, answer)
}

// forPerson answers a call with a person's token, which opens what its scopes name.
func (s *Server) forPerson(r *request, c consent) response {
	switch {
	case r.route.pattern == "GET /users/@me" && slices.Contains(c.scopes, "identify"):
		return jsonResponse(http.StatusOK, c.who)
	case r.route.pattern == "GET /users/@me/guilds" && slices.Contains(c.scopes, "guilds"):
		guilds := []object{}
		for _, g := range s.guilds {
			if _, member := g.members[c.who.ID]; member {
				guilds = append(guilds, object{"id": g.guildID, "name": g.name, "owner": g.owner == c.who.ID, "permissions": fmt.Sprint(g.permissionsOf(c.who))})
			}
		}
		return jsonResponse(http.StatusOK, guilds)
	}
	return s.refused(r.route.pattern, errUnauthorized.because("a person's token does not open it"))
}
