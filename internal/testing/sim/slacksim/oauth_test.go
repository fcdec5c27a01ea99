package slacksim_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/slack-go/slack"

	"messrelay/internal/testing/sim/slacksim"
)

func TestOAuthRefusesWhatSlackWould(t *testing.T) {
	const back = "https://app.example/back"
	clock := clockwork.NewFakeClock()
	first := slacksim.New(t, slacksim.Options{Clock: clock, TokenLife: time.Hour})
	first.AllowRedirect(back)
	w, at := first.AddWorkspace("Acme"), slack.OAuthOptionAPIURL(first.APIURL())
	ana := w.AddPerson("Ana")
	consent := func(scope, redirect string) (string, error) {
		query := url.Values{"client_id": {slacksim.ClientID}, "scope": {scope}, "state": {"s"}, "redirect_uri": {redirect}}
		allow, _, err := w.Consent(ana, strings.TrimSuffix(w.APIURL(), "api/")+"oauth/v2/authorize?"+query.Encode())
		to, _ := url.Parse(allow)
		return to.Query().Get("code"), err
	}
	refused := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	trade := func(secret, code, redirect string) (*slack.OAuthV2Response, error) {
		return slack.GetOAuthV2Response(http.DefaultClient, slacksim.ClientID, secret, code, redirect, at)
	}
	code := func() string {
		code, err := consent("chat:write", back)
		must(t, err)
		return code
	}

	_, err := consent("chat:write", back+"door")
	refused(err, "bad_redirect_uri")
	_, err = consent("chat:write,openid", back)
	refused(err, "cannot share a flow")
	_, err = trade(w.ClientSecret(), code(), back+"/other")
	refused(err, "bad_redirect_uri")
	equal(t, len(w.TakeViolations()), 2)
	_, err = trade("wrong", code(), back)
	refused(err, "bad_client_secret")
	stale := code()
	clock.Advance(11 * time.Minute)
	_, err = trade(w.ClientSecret(), stale, back)
	refused(err, "invalid_code")
	good := code()
	granted, err := trade(w.ClientSecret(), good, back)
	must(t, err)
	_, err = trade(w.ClientSecret(), good, back)
	refused(err, "invalid_code")

	refresh := func() (*slack.OAuthV2Response, error) {
		return slack.RefreshOAuthV2Token(http.DefaultClient, slacksim.ClientID, w.ClientSecret(), granted.RefreshToken, at)
	}
	try := func(token string) error {
		_, err := slack.New(token, slack.OptionAPIURL(w.APIURL())).AuthTest()
		return err
	}
	second, err := refresh()
	must(t, err)
	must(t, try(granted.AccessToken))
	_, err = refresh()
	must(t, err)
	refused(try(granted.AccessToken), "token_revoked")
	_, _, err = slack.New(second.AccessToken, slack.OptionAPIURL(w.APIURL())).PostMessage(first.Channel(), slack.MsgOptionText("hi", false))
	refused(err, "channel_not_found")
	clock.Advance(time.Hour)
	_, err = refresh()
	refused(err, "invalid_refresh_token")
	refused(try(second.AccessToken), "token_expired")
}
