package slacksim

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"messrelay/internal/testing/sim"
)

// result holds the members of an answer beside "ok".
type result map[string]any

// refusal is an answer with ok:false.
type refusal struct {
	code string
	// malformed says what was wrong with the request, and makes it a violation.
	malformed string
	needed    string
}

func refuse(code string) *refusal { return &refusal{code: code} }

func malformed(code, format string, args ...any) *refusal {
	return &refusal{code: code, malformed: fmt.Sprintf(format, args...)}
}

// args holds a call's arguments as a form would, whichever way they came.
type args struct{ url.Values }

func (a args) flag(name string) bool { return a.Get(name) == "1" || a.Get(name) == "true" }

// decode reads an argument that holds JSON, if it was given.
func (a args) decode(name, code string, into any) *refusal {
	if a.Get(name) == "" {
		return nil
	}
	if err := json.Unmarshal([]byte(a.Get(name)), into); err != nil {
		return malformed(code, "%s: %v", name, err)
	}
	return nil
}

type method struct {
	run      func(*Server, args) (result, *refusal)
	scope    string
	tier     tier
	required []string
	// formOnly marks the methods for which Slack ignores a JSON body.
	formOnly bool
}

var methods = map[string]method{
	"auth.test":                    {run: (*Server).authTest, tier: tier4},
	"apps.connections.open":        {run: (*Server).openConnection, tier: tier3},
	"chat.postMessage":             {run: (*Server).postMessage, scope: "chat:write", tier: tierPost, required: []string{"channel"}},
	"chat.update":                  {run: (*Server).updateMessage, scope: "chat:write", tier: tier3, required: []string{"channel", "ts"}},
	"chat.delete":                  {run: (*Server).deleteMessage, scope: "chat:write", tier: tier3, required: []string{"channel", "ts"}},
	"chat.postEphemeral":           {run: (*Server).postEphemeral, scope: "chat:write", tier: tier4, required: []string{"channel", "user"}},
	"chat.getPermalink":            {run: (*Server).permalink, tier: tier4, required: []string{"channel", "message_ts"}, formOnly: true},
	"reactions.add":                {run: (*Server).addReaction, scope: "reactions:write", tier: tier3, required: []string{"channel", "timestamp", "name"}},
	"reactions.get":                {run: (*Server).listReactions, scope: "reactions:read", tier: tier3, required: []string{"channel", "timestamp"}, formOnly: true},
	"conversations.info":           {run: (*Server).channelInfo, tier: tier3, required: []string{"channel"}, formOnly: true},
	"conversations.list":           {run: (*Server).listChannels, tier: tier2, formOnly: true},
	"conversations.join":           {run: (*Server).joinChannel, scope: "channels:join", tier: tier3, required: []string{"channel"}},
	"conversations.open":           {run: (*Server).openDirect, scope: "im:write", tier: tier3, required: []string{"users"}},
	"conversations.history":        {run: (*Server).history, tier: tier3, required: []string{"channel"}},
	"conversations.replies":        {run: (*Server).threadReplies, tier: tier3, required: []string{"channel", "ts"}, formOnly: true},
	"conversations.members":        {run: (*Server).channelMembers, tier: tier4, required: []string{"channel"}, formOnly: true},
	"users.info":                   {run: (*Server).userInfo, scope: "users:read", tier: tier4, required: []string{"user"}, formOnly: true},
	"users.list":                   {run: (*Server).listUsers, scope: "users:read", tier: tier2, formOnly: true},
	"users.conversations":          {run: (*Server).userChannels, tier: tier3, formOnly: true},
	"usergroups.list":              {run: (*Server).listGroups, scope: "usergroups:read", tier: tier2},
	"usergroups.users.list":        {run: (*Server).groupMembers, scope: "usergroups:read", tier: tier2, required: []string{"usergroup"}},
	"bots.info":                    {run: (*Server).botInfo, scope: "users:read", tier: tier3, required: []string{"bot"}, formOnly: true},
	"views.open":                   {run: (*Server).openView, tier: tier4, required: []string{"trigger_id", "view"}},
	"views.publish":                {run: (*Server).publishView, tier: tier4, required: []string{"user_id", "view"}},
	"files.getUploadURLExternal":   {run: (*Server).startUpload, scope: "files:write", tier: tier4, required: []string{"filename", "length"}, formOnly: true},
	"files.completeUploadExternal": {run: (*Server).completeUpload, scope: "files:write", tier: tier4, required: []string{"files"}},
	"files.delete":                 {run: (*Server).deleteFile, scope: "files:write", tier: tier3, required: []string{"file"}},
	"files.info":                   {run: (*Server).describeFile, scope: "files:read", tier: tier4, required: []string{"file"}, formOnly: true},
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The caller died in mid-request.
	}
	name, arrived := r.PathValue("method"), time.Now()
	if exchange := exchanges[name]; exchange != nil {
		s.serveExchange(w, r, body, exchange)
		return
	}
	a, token, bad := parseCall(r, body, methods[name].formOnly)
	s = s.holderOf(token)
	if s.opts.Posted != nil && effectOf(name, a) == sim.PostCard {
		s.opts.Posted(a.Get("channel"), arrived)
	}
	s.serveWithFaults(w, r, []sim.Call{sim.Call(name), effectOf(name, a)}, func(w http.ResponseWriter) {
		if bad == nil {
			bad = s.admit(name, token, a)
		}
		if s.checkToken(token) == nil {
			w.Header().Set("X-OAuth-Scopes", strings.Join(s.scopes, ","))
		}
		var res result
		if bad == nil {
			if wait := s.overLimit(name, a.Get("channel")); wait > 0 {
				writeRateLimited(w, wait)
				return
			}
			res, bad = methods[name].run(s, a)
		}
		s.writeAnswer(w, name, res, bad)
	})
}

func (s *Server) writeAnswer(w http.ResponseWriter, name string, res result, bad *refusal) {
	answer := result{"ok": bad == nil}
	maps.Copy(answer, res)
	if bad != nil {
		answer["error"] = bad.code
		if bad.needed != "" {
			answer["needed"], answer["provided"] = bad.needed, strings.Join(s.scopes, ",")
		}
		if bad.malformed != "" {
			answer["response_metadata"] = result{"messages": []string{"[ERROR] " + bad.malformed}}
		}
		s.record(name, bad)
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	_, _ = w.Write(encode(answer))
}

func (s *Server) record(where string, bad *refusal) {
	if bad.malformed != "" {
		s.Violate("%s: %s: %s", where, bad.code, bad.malformed)
	}
}

func bearer(r *http.Request) string {
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		return token
	}
	return ""
}

func parseCall(r *http.Request, body []byte, formOnly bool) (a args, token string, bad *refusal) {
	a, token = args{r.URL.Query()}, bearer(r)
	if a.Has("token") {
		return a, "", malformed("invalid_auth", "the token is in the query")
	}
	switch mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
	case len(body) == 0:
	case mediaType == "application/json":
		if token == "" {
			return a, "", malformed("not_authed", "a JSON body needs a bearer token")
		}
		if formOnly {
			return a, "", malformed("invalid_arguments", "this method takes a form, not JSON")
		}
		bad = a.addJSON(body)
	case mediaType == "application/x-www-form-urlencoded":
		form, err := url.ParseQuery(string(body))
		if err != nil {
			return a, "", malformed("invalid_form_data", "%v", err)
		}
		maps.Copy(a.Values, form)
		if token == "" {
			token = form.Get("token")
		}
	default:
		bad = malformed("invalid_post_type", "the content type is %q", mediaType)
	}
	return a, token, bad
}

func (a args) addJSON(body []byte) *refusal {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(body, &members); err != nil {
		return malformed("invalid_json", "%v", err)
	}
	for name, raw := range members {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		a.Set(name, text)
	}
	return nil
}

// admit checks what all methods share: name, token, scope and required arguments.
func (s *Server) admit(name, token string, a args) *refusal {
	m, known := methods[name]
	wantsAppToken := name == "apps.connections.open"
	switch {
	case name == "files.upload":
		return malformed("method_deprecated", "use files.getUploadURLExternal")
	case !known:
		return malformed("unknown_method", "there is no such method")
	case token == "":
		return malformed("not_authed", "there is no token")
	case token != s.appToken && s.checkToken(token) != nil:
		return s.checkToken(token)
	case wantsAppToken != (token == s.appToken):
		return refuse("not_allowed_token_type")
	}
	if i := slices.IndexFunc(m.required, func(arg string) bool { return a.Get(arg) == "" }); i >= 0 {
		return malformed("invalid_arguments", "missing required field: %s", m.required[i])
	}
	return s.need(m.scope)
}

func (s *Server) need(scope string) *refusal {
	if scope == "" || s.granted(scope) {
		return nil
	}
	return &refusal{code: "missing_scope", needed: scope}
}
