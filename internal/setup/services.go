package setup

import (
	"context"
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/internal/drivers"
)

// Service is something that init can set up.
type Service struct {
	Name, Title string
	Tokens      []Setting
	// Place is the channel or the repository.
	Place Setting
	// Chat is set if it has people to ping.
	Chat bool

	purpose, apiVariable, instructions string
	setUp                              func(*wizard, context.Context, Service) error
}

// Setting is a value that a flag, a variable or a person gives.
type Setting struct{ Flag, Variable, Label string }

// Services lists them in the order in which they are offered.
func Services() []Service {
	var all []Service
	for _, d := range drivers.All.Chats() {
		all = append(all, chatService(d))
	}
	return append(all, Service{
		Name: "github", Title: "GitHub", purpose: "to keep threads in a repository", setUp: (*wizard).setUpGitHub,
		Tokens:      []Setting{{"github-token-file", "MESS_GITHUB_TOKEN", "GitHub token"}},
		Place:       Setting{"github-repo", "MESS_GITHUB_REPO", "GitHub repository"},
		apiVariable: "MESS_GITHUB_API_URL",
		instructions: `1. Make a private repository at https://github.com/new, or use the one that holds your threads.
2. At https://github.com/settings/personal-access-tokens/new make a token for that
   repository alone, with the permission Contents: Read and write.`,
	})
}

func chatService(d channels.Driver) Service {
	flag := func(variable string) string {
		return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(variable, "MESS_"), "_", "-"))
	}
	s := Service{
		Name: d.Name, Title: d.Title, purpose: "for cards in a channel", Chat: true, setUp: (*wizard).setUpChat,
		Place:       Setting{flag(d.ChannelVariable), d.ChannelVariable, d.Title + " channel"},
		apiVariable: d.APIVariable(), instructions: d.Instructions,
	}
	for _, token := range tokensOf(d) {
		s.Tokens = append(s.Tokens, Setting{flag(token.Variable) + "-file", token.Variable, token.Label})
	}
	return s
}

// tokensOf returns the secrets that init asks for.
func tokensOf(d channels.Driver) []channels.Secret {
	return slices.DeleteFunc(slices.Clone(d.Secrets), func(s channels.Secret) bool { return s.Variable == "" })
}

func (s Service) variables() []string {
	names := []string{s.Place.Variable}
	for _, token := range s.Tokens {
		names = append(names, token.Variable)
	}
	return names
}
