package config

import (
	"errors"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

var (
	channelLink = regexp.MustCompile(`^(?:https?://)?[\w.-]+/(?:channels/[^/]+|archives|client/[^/]+)/(\w+)(?:[/?#].*)?$|^<#(\w+)(?:\|.*)?>$`)
	userLink    = regexp.MustCompile(`^(?:https?://)?[\w.-]+/(?:users|team)/(\w+)/?$|^<@!?(\w+)(?:\|.*)?>$`)
	roleMention = regexp.MustCompile(`^<(?:@&|!subteam\^)(\w+)(?:\|.*)?>$`)
	slackID     = regexp.MustCompile(`^[A-Z][A-Z0-9]{1,20}$`)
)

func (s setting) channelID(p Platform) string { return s.id(p, channelLink) }
func (s setting) userID(p Platform) string    { return s.id(p, userLink) }

// id reads an ID, or a link or mention that holds one.
func (s setting) id(p Platform, link *regexp.Regexp) string {
	return read(s, "", func(text string) (string, error) { return parseID(p, link, text) })
}

func parseID(p Platform, link *regexp.Regexp, text string) (string, error) {
	if found := link.FindStringSubmatch(text); found != nil {
		text = strings.Join(found[1:], "")
	}
	switch {
	case p == Discord && !digits.MatchString(text):
		return "", errors.New("must be a Discord ID (all digits) or a link, not a name; turn on Developer Mode, right-click and choose Copy ID")
	case p == Slack && !slackID.MatchString(text):
		return "", errors.New("must be a Slack ID (capitals and digits, like C0123456789) or a link, not a name; right-click and choose Copy link")
	}
	return text, nil
}

// who reads user:ID, role:ID, a user's ID alone, here or everyone.
func (s setting) who(p Platform) Who {
	var text string
	if s.is(yaml.MappingNode) && len(s.node.Content) == 2 {
		// A space after the colon makes a map of it.
		text = s.node.Content[0].Value + ":" + s.child("", s.node.Content[1]).text()
	} else {
		text = s.text()
	}
	if text == "" {
		return Who{} // s.text has said what is wrong.
	}
	kind, id, _ := strings.Cut(text, ":")
	who, link := Who{Kind: "user"}, userLink
	switch strings.ToLower(strings.Trim(kind, "@<!> ")) {
	case "here":
		return Who{Kind: "here"}
	case "everyone", "channel":
		return Who{Kind: "everyone"}
	case "role", "group":
		who.Kind, link = "role", roleMention
	case "user":
	default:
		if id = text; roleMention.MatchString(text) {
			who.Kind, link = "role", roleMention
		}
	}
	var err error
	if who.ID, err = parseID(p, link, clean(id)); err != nil {
		s.fail("write user:ID or role:ID, where the ID %v", err)
	}
	return who
}
