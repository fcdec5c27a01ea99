package drivers_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/doctor"
	"messrelay/internal/drivers"
	"messrelay/internal/setup"
	"messrelay/internal/terminal"
	"messrelay/internal/terminal/preview"
	"messrelay/templates"
)

// pager is a platform that nothing else has heard of. It has no optional ability but pairing.
type pager struct{ channels.Platform }

func (pager) Identify(context.Context) (channels.Bot, error) {
	return channels.Bot{Name: "beeper"}, nil
}

func (pager) Check(_ context.Context, to channels.Address) (channels.Place, error) {
	return channels.Place{Channel: to.Channel, Name: "kitchen"}, nil
}

func (pager) Pair(_ context.Context, show func(string)) (channels.Pairing, error) {
	show("https://pager.example/start/abc")
	return channels.Pairing{Channel: "-42", Who: channels.Person{ID: "7", Name: "Ana ${HOME}"}}, nil
}

func number(text string) (string, error) {
	if _, err := strconv.Atoi(text); err != nil {
		return "", errors.New("must be a pager's number")
	}
	return text, nil
}

func TestMain(m *testing.M) {
	drivers.All = append(drivers.All, channels.Driver{
		Name: "pager", Title: "Pager", Limits: drivers.All.Chats()[0].Limits,
		Open:            func(channels.Settings, channels.Runtime) (channels.Connection, error) { return pager{}, nil },
		Secrets:         []channels.Secret{channels.BotToken("MESS_PAGER_TOKEN", "Pager token", nil)},
		ChannelVariable: "MESS_PAGER_CHAT", ChannelID: number, UserID: number,
		Preview: func(card channels.Card) ([]byte, error) { return []byte(strconv.Quote(card.Title)), nil },
	})
	m.Run()
}

func newEnv(t *testing.T) config.Env {
	return config.Env(func(string) string { return "" }).With("MESS_DIR", t.TempDir())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestANewDriverHasItsKeysAndVariables(t *testing.T) {
	env := newEnv(t).With("MESS_PAGER_TOKEN", "t").With("MESS_PAGER_CHAT", "-42").With("MESS_PAGER_API_URL", "https://pager.example")
	c, err := config.Load(drivers.All, env)
	must(t, err)
	if bot := c.Connections["pager"]; bot.Secrets["token"].Reveal() != "t" || bot.APIURL != "https://pager.example" || c.Tenants["default"].Channels["pager"].ID != "-42" {
		t.Errorf("the variables gave %+v", c)
	}

	must(t, os.WriteFile(filepath.Join(c.Dir, "relay.yaml"), []byte(`
connections: {bot: {type: pager, token: t, app_token: x}}
tenants: {default: {channels: {a: {id: kitchen, allow: ["role:1"]}}}}`), 0o600))
	if _, err = config.Load(drivers.All, env); err == nil {
		t.Fatal("the mistakes were taken")
	}
	contains(t, err.Error(), "only a Slack connection has this", "must be a pager's number", "Pager has no roles")
}

func TestANewDriverIsPairedByInitAndCheckedByDoctor(t *testing.T) {
	keys, tty, err := pty.Open()
	if errors.Is(err, pty.ErrUnsupported) {
		t.Skip("this system has no pseudo-terminals")
	}
	must(t, err)
	defer keys.Close()
	shown := make(chan []byte)
	go func() {
		all, _ := io.ReadAll(keys) // It ends in an error when the terminal is closed.
		shown <- all
	}()
	env, screen := newEnv(t), terminal.NewScreen(tty)
	_, err = setup.Run(t.Context(), setup.Options{
		Env: env, Screen: screen, Keyboard: terminal.NewKeyboard(tty, screen), Given: map[string]string{"MESS_PAGER_TOKEN": "hunter2"},
	})
	must(t, errors.Join(err, tty.Close()))
	contains(t, string(<-shown), "https://pager.example/start/abc", "█", "Paired with Ana")

	c, err := config.Load(drivers.All, env)
	must(t, err)
	tenant, want := c.Tenants["default"], config.Account{Connection: "pager", User: "7"}
	if len(tenant.Prompts.AnsweredBy) != 1 {
		t.Fatalf("prompts are answered by %v, want the person who paired", tenant.Prompts.AnsweredBy)
	}
	id := tenant.Prompts.AnsweredBy[0]
	if ana := tenant.Executors[id]; tenant.Channels["pager"].ID != "-42" || ana.Accounts["pager"] != want || ana.Name != "Ana {HOME}" {
		t.Errorf("init wrote %+v", tenant)
	}

	var findings []string
	doctor.Run(t.Context(), env, func(f doctor.Finding) { findings = append(findings, string(f.State)+" "+f.Subject+": "+f.Message) })
	contains(t, strings.Join(findings, "\n"), "ok pager: signed in to pager as beeper", "ok pager: the bot can post in #kitchen", "ok "+id+"@pager")
}

func TestANewDriverIsPreviewed(t *testing.T) {
	cards, err := preview.Cards(preview.Options{Samples: templates.Samples()[:1]})
	must(t, err)
	if !slices.ContainsFunc(cards, func(c preview.Card) bool { return c.Platform == "pager" && len(c.Payload) > len(`""`) }) {
		t.Errorf("no card of %d is the new driver's", len(cards))
	}
}
