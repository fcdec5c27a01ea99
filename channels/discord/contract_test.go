package discord_test

import (
	"testing"

	"go.uber.org/goleak"

	"messrelay/channels"
	"messrelay/channels/discord"
	"messrelay/channels/internal/channeltest"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func startForContract(t *testing.T) (sim.Chat, channels.Platform) {
	server := discordsim.New(t, discordsim.Options{})
	platform, err := discord.New(discord.Options{Token: secret.New(server.Token()), APIURL: server.APIURL()})
	if err != nil {
		t.Fatal(err)
	}
	return server, platform
}

func TestContract(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, startForContract)
}

// The suite must ask for no optional ability, so it is also run with all of them hidden.
func TestContractWithoutAbilities(t *testing.T) {
	t.Parallel()
	channeltest.RunWithoutSocket(t, func(t *testing.T) (sim.Chat, channels.Platform) {
		server, platform := startForContract(t)
		return server, struct{ channels.Platform }{platform}
	})
}
