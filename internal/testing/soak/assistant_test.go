//go:build linux

package soak

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/oauth2"

	"messrelay/mess"
)

// assistant calls MCP over HTTP with an OAuth grant. Its windows share the refresh token.
type assistant struct {
	site, clientID string

	mu      sync.Mutex
	refresh string
}

// callback is never loaded.
const callback = "http://127.0.0.1/callback"

var (
	clientID  = regexp.MustCompile(`"client_id":"([^"]+)`)
	formToken = regexp.MustCompile(`name="token" value="([^"]+)`)
	grantCode = regexp.MustCompile(`[?&]code=([^&\s]+)`)
	threadRef = regexp.MustCompile(`ref: (?:\\")?([\w-]+)`)
)

// capture takes an answer, and returns what a pattern's group matches in it.
func capture(pattern *regexp.Regexp) func(string, error) (string, error) {
	return func(text string, err error) (string, error) {
		if match := pattern.FindStringSubmatch(text); match != nil {
			return match[1], nil
		} else if err == nil {
			err = fmt.Errorf("no %s in %s", pattern, text)
		}
		return "", err
	}
}

// connect signs an admin in by a link, and has them grant the assistant.
func (a *assistant) connect(ctx context.Context, link string) (err error) {
	b, verifier := newBrowser(), oauth2.GenerateVerifier()
	if _, err = b.load(ctx, a.site+"/signin", url.Values{"link": {link}}); err != nil {
		return err
	}
	registration := fmt.Sprintf(`{"client_name": "Assistant", "redirect_uris": [%q]}`, callback)
	if a.clientID, err = capture(clientID)(b.send(ctx, a.site+"/oauth/register", registration, http.Header{"Content-Type": {"application/json"}})); err != nil {
		return err
	}
	app := oauth2.Config{ClientID: a.clientID, RedirectURL: callback, Endpoint: oauth2.Endpoint{AuthURL: a.site + "/oauth/authorize"}}
	consent := app.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier))
	token, err := capture(formToken)(b.load(ctx, consent, nil))
	if err != nil {
		return err
	}
	code, err := capture(grantCode)(b.load(ctx, consent, url.Values{"token": {token}, "name": {"assistant"}, "answer": {"connect"}}))
	if err != nil {
		return err
	}
	_, err = a.token(ctx, url.Values{"grant_type": {"authorization_code"}, "code": {code}, "redirect_uri": {callback}, "code_verifier": {verifier}})
	return err
}

// token keeps the refresh token that it gets, and returns the access token.
func (a *assistant) token(ctx context.Context, form url.Values) (string, error) {
	form.Set("client_id", a.clientID)
	answer, err := newBrowser().load(ctx, a.site+"/oauth/token", form)
	if err != nil {
		return "", err
	}
	var pair oauth2.Token
	err = json.Unmarshal([]byte(answer), &pair)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.refresh = pair.RefreshToken
	return pair.AccessToken, err
}

// renew fails for good if the relay ever refuses the grant, as a real client would then drop it.
func (a *assistant) renew(ctx context.Context) (access string, err error) {
	err = retry(ctx, func() error {
		a.mu.Lock()
		form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {a.refresh}}
		a.mu.Unlock()
		access, err = a.token(ctx, form)
		return err
	})
	return access, err
}

// useTool returns the answer as it came, in JSON.
func (a *assistant) useTool(ctx context.Context, access, tool, arguments string) (answer string, err error) {
	const version = "2026-07-28"
	body := fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q, "arguments": %s,
		"_meta": {"io.modelcontextprotocol/protocolVersion": %q, "io.modelcontextprotocol/clientCapabilities": {}}}}`, tool, arguments, version)
	err = retry(ctx, func() error {
		answer, err = newBrowser().send(ctx, a.site+"/mcp", body, http.Header{
			"Authorization": {"Bearer " + access}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Mcp-Protocol-Version": {version}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {tool},
		})
		if strings.Contains(answer, "code: "+string(mess.Unavailable)) {
			return errAgain
		}
		return err
	})
	return answer, err
}

// askAsAssistant refreshes the grant and asks, where the tenant has one. The request's id
// makes a repeat count once.
func (s *story) askAsAssistant(hint string) {
	if s.tenant.setup == "" {
		s.ask(hint)
		return
	}
	s.step("asking over MCP", func() error {
		access, err := s.tenant.assistant.renew(s.ctx)
		if err != nil {
			return err
		}
		arguments := fmt.Sprintf(`{"intent": "Check the door %s", "id": "door%d", "response_hints": [%q]}`, s.mark, s.mark.request, hint)
		ref, err := capture(threadRef)(s.tenant.assistant.useTool(s.ctx, access, "mess_request", arguments))
		s.ref = mess.Ref(ref)
		return err
	})
	s.findCard()
}
