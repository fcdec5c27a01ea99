package config

import (
	"strings"
	"testing"
)

func TestPromptsGoOnlyWhereTheyCanBeAnswered(t *testing.T) {
	const tenant = `
tenants:
  home:
    channels: {robot: {webhook: "https://example.org/hook"}}
    executors: {ana: {name: Ana}, ben: {name: Ben}}
    prompts: `
	for prompts, want := range map[string]string{
		"{to: [ana]}":                       "answered_by",
		"{answered_by: [anna]}":             "ana",
		"{answered_by: [ana], to: [robot]}": "no webhook",
		"{answered_by: [ana], to: [ben]}":   "add them to answered_by",
	} {
		if _, err := Load(drivers, home(t, tenant+prompts, nil).get); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a mistake with %q", prompts, err, want)
		}
	}
}
