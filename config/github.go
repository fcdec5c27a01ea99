package config

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"
)

var githubKeys = []string{"repo", "token", "token_file", "api_url", "only", "allow_public", "poll", "webhook_secret", "webhook_secret_file"}

const defaultPoll = 30 * time.Second

func (l *loader) github(s setting) GitHub {
	if !s.given() {
		return GitHub{}
	}
	keys := s.section(githubKeys)
	repo := keys.get("repo").required("the repository as owner/name")
	owner := strings.ToLower(read(repo, "", parseRepo))
	token := keys.secret("token").required("a GitHub token" + l.orInFile("token"))
	g := l.newGitHub(repo, token.unmasked(owner, "token"), keys.get("only"))
	g.AddedBy = token.addedBy(owner)
	g.APIURL = cmp.Or(keys.get("api_url").operatorOnly("another GitHub address").url(), g.APIURL)
	g.AllowPublic = keys.get("allow_public").flag(false)
	g.Poll = keys.get("poll").interval(defaultPoll)
	g.WebhookSecret = keys.secret("webhook_secret").unmasked(owner, "webhook_secret").password()
	return g
}

func (l *loader) newGitHub(repo, token, only setting) GitHub {
	g := GitHub{
		Repo: read(repo, "", parseRepo), Token: token.token(), Only: only.flag(false),
		APIURL: l.variable("MESS_GITHUB_API_URL").url(),
	}
	l.own(repo, "repository", strings.ToLower(g.Repo))
	return g
}

var repository = regexp.MustCompile(`^(?:(?:https?|ssh|git)://[^/]+/|git@[^:]+:|(?:www\.)?github\.com/)?([\w-]+/[\w.-]+?)(?:\.git)?(?:/|/(?:tree|blob)/.*)?$`)

func parseRepo(text string) (string, error) {
	found := repository.FindStringSubmatch(text)
	if found == nil || strings.HasSuffix(found[1], ".") {
		return "", errors.New("must be owner/name, or the repository's address")
	}
	return found[1], nil
}

// parseSyncInterval counts a bare number in milliseconds, as other MESS servers do.
func parseSyncInterval(text string) (time.Duration, error) {
	if digits.MatchString(text) && text != "0" {
		text += "ms"
	}
	return parseDurationOrOff(text)
}
