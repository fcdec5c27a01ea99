//go:build linux

package soak

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"time"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

// errAgain is a failure after which a person or a client starts over.
var errAgain = errors.New("try again")

// retry leaves a second between tries.
func retry(ctx context.Context, try func() error) error {
	for {
		if err := try(); !errors.Is(err, errAgain) || pause(ctx, time.Second) != nil {
			return err
		}
	}
}

// browser keeps cookies, and follows no redirect.
type browser struct {
	http.Client
	// from is the address that the front reports, as the calls of each are limited.
	from string
}

func newBrowser() *browser {
	jar, _ := cookiejar.New(nil) // Without options it cannot fail.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &browser{http.Client{Jar: jar, CheckRedirect: stay}, fmt.Sprint("192.0.2.", rand.IntN(256))}
}

// load returns a page, or where it redirects to. With a form it posts.
func (b *browser) load(ctx context.Context, address string, form url.Values) (string, error) {
	return b.send(ctx, address, form.Encode(), http.Header{"Content-Type": {"application/x-www-form-urlencoded"}})
}

func (b *browser) send(ctx context.Context, address, body string, header http.Header) (string, error) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header = header
	header.Set("X-Forwarded-For", b.from)
	answer, err := b.Do(request)
	if err != nil {
		return "", errors.Join(errAgain, err)
	}
	defer answer.Body.Close()
	page, err := io.ReadAll(answer.Body)
	text := page[max(0, bytes.Index(page, []byte("<h1"))):]
	switch status := answer.StatusCode; {
	case err != nil, status == http.StatusTooManyRequests, status == http.StatusBadGateway, status == http.StatusServiceUnavailable:
		return "", fmt.Errorf("%w: %s gave %d: %.500q", errAgain, request.URL.Path, status, text)
	case status >= http.StatusBadRequest:
		return "", fmt.Errorf("%s gave %d: %.500q", request.URL.Path, status, text)
	}
	return cmp.Or(answer.Header.Get("Location"), string(page)), nil
}

// signUp does all that a server's admin does to begin, while daemons are killed.
func (t *tenant) signUp(ctx context.Context) error {
	if workspace, is := t.chat.(*slacksim.Server); is {
		if err := retry(ctx, func() error { return t.install(ctx, workspace) }); err != nil {
			return err
		}
	}
	err := retry(ctx, func() error {
		link, err := t.typeSetup(ctx)
		if err != nil {
			return err
		}
		return t.assistant.connect(ctx, link)
	})
	if err != nil {
		return err
	}
	// Otherwise a change takes up to a second to reach the other replicas.
	defer t.visitReplicas(ctx)
	return t.changeSettings(ctx, func(s *config.Settings) {
		s.Executors["cy"] = config.ExecutorSettings{Accounts: map[config.Platform]config.Account{config.Platform(t.platform): {Connection: t.platform, User: t.cy.ID}}}
		for name := range s.Channels {
			s.Routes, s.Prompts = []config.RouteSettings{{To: []string{name}}}, config.PromptSettings{AnsweredBy: []string{"cy"}, To: []string{name}}
		}
	})
}

func (t *tenant) install(ctx context.Context, workspace *slacksim.Server) error {
	b := newBrowser()
	page, err := b.load(ctx, t.fleet.front.URL+"/install/slack", nil)
	if err != nil {
		return err
	}
	allow, _, err := workspace.Consent(t.cy, page)
	if err != nil {
		return err
	}
	_, err = b.load(ctx, allow, nil)
	return err
}

var signInLink = regexp.MustCompile(`http://\S+/signin/\S+`)

// typeSetup returns the link in the bot's answer.
func (t *tenant) typeSetup(ctx context.Context) (link string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	before := len(t.chat.Private(t.cy))
	if err := t.chat.Command(ctx, t.cy, t.channel, t.setup); err != nil {
		return "", errors.Join(errAgain, err)
	}
	said := "nothing"
	if until(ctx, func() bool {
		for _, m := range t.chat.Private(t.cy)[before:] {
			said, link = m.Text, signInLink.FindString(m.Text+" "+strings.Join(m.HiddenLinks, " "))
		}
		return link != ""
	}) != nil {
		return "", fmt.Errorf("%w: the bot said %s", errAgain, said)
	}
	return link, nil
}

func (t *tenant) settings(ctx context.Context) (admin.SettingsView, error) {
	return call(ctx, t.fleet, t.admin(), func(c *api.Client) (admin.SettingsView, error) { return ops.Settings.Call(ctx, c, struct{}{}) })
}

// visitReplicas has each that is up load the tenant, with its latest settings.
func (t *tenant) visitReplicas(ctx context.Context) {
	for _, h := range t.fleet.hosts {
		client := h.latest().client(t.admin())
		_, _ = ops.Settings.Call(ctx, client, struct{}{}) // One that is down reads them as it starts.
		client.Close()
	}
}

// changeSettings reads them again if another change came first, or its own answer was lost.
func (t *tenant) changeSettings(ctx context.Context, change func(*config.Settings)) error {
	return retry(ctx, func() error {
		view, err := t.settings(ctx)
		if err != nil {
			return err
		}
		view.Settings = view.Settings.Editable()
		change(&view.Settings)
		_, err = call(ctx, t.fleet, t.admin(), func(c *api.Client) (admin.SettingsView, error) { return ops.ChangeSettings.Call(ctx, c, view.Change()) })
		if mess.CodeOf(err) == mess.Ambiguous {
			return errors.Join(errAgain, err)
		}
		return err
	})
}

// addWebhook stores a secret in a tenant that signed up. No route names the webhook, so it
// is never called.
func (s *story) addWebhook() {
	if s.tenant.setup == "" {
		return
	}
	name := s.nextMark().String()
	s.step("adding a webhook", func() error {
		return s.tenant.changeSettings(s.ctx, func(settings *config.Settings) {
			settings.Channels[name] = config.ChannelSettings{Webhook: config.WebhookSettings{URL: "https://robot.invalid/" + webhookSecret}}
		})
	})
	if s.err == nil {
		s.webhook = name
	}
}
