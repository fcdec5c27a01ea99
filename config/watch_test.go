package config

import (
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestWatchFollowsTheFileAndItsTokens(t *testing.T) {
	env := home(t, "", nil)
	seen := make(chan string, 100)
	Watch(t.Context(), drivers, env.get, func(c Config, _ Source, err error) {
		if err != nil {
			seen <- err.Error()
			return
		}
		seen <- c.Listen + " " + c.Connections["bot"].Secrets["token"].Reveal()
	})
	expect := func(want string) {
		t.Helper()
		for {
			select {
			case got := <-seen:
				if strings.Contains(got, want) {
					return
				}
			case <-time.After(time.Minute):
				t.Fatalf("never told of %q", want)
			}
		}
	}
	const bot = "connections: {bot: {type: discord, token_file: relay/bot}}\n"

	// Neither the file nor its folder was there.
	save(t, env, "relay/bot", "first")
	save(t, env, "relay.yaml", bot+"listen: 1")
	expect(":1 first")

	save(t, env, "relay/bot", "second")
	expect(":1 second")

	save(t, env, "draft", bot+"lisen: 2")
	if err := os.Rename(inDir(env, "draft"), inDir(env, "relay.yaml")); err != nil {
		t.Fatal(err)
	}
	expect("unknown key")

	save(t, env, "relay.yaml", bot+"listen: 3")
	expect(":3 second")
}
