package config

import (
	"errors"
	"regexp"
	"strings"

	"messrelay/internal/plaintext"
	"messrelay/internal/secret"
)

// secret returns whichever is given of the keys and their _file forms.
func (s section) secret(keys ...string) setting {
	chosen := s.get(keys[0])
	var given []string
	for _, key := range keys {
		for _, form := range []string{key, key + "_file"} {
			if s.get(form).given() {
				chosen, given = s.get(form), append(given, form)
			}
		}
	}
	if len(given) > 1 {
		chosen.fail("give only one of %s", strings.Join(given, " and "))
	}
	return chosen
}

func (s setting) token() secret.Text {
	token, err := parseToken(s.password().Reveal())
	if err != nil {
		s.fail("%v", err)
	}
	return secret.New(token)
}

// password reads a secret from the setting, or from the file that it names.
func (s setting) password() secret.Text {
	if !strings.HasSuffix(s.name, "_file") {
		return secret.New(s.text())
	}
	path := s.path()
	if path == "" {
		return secret.Text{}
	}
	data, err := s.l.readFile(path)
	text := clean(plaintext.Decode(data))
	if err != nil {
		s.fail("the file cannot be read: %v", err)
	} else if text == "" {
		s.fail("the file is empty")
	}
	return secret.New(text)
}

// key takes only what is too long to be a word, as nothing slows down guesses at it.
func (s setting) key() secret.Text {
	key := s.password()
	if !key.IsZero() && len(key.Reveal()) < 32 {
		s.fail("must be 32 or more random characters, such as `openssl rand -hex 32` prints")
	}
	return key
}

func (s setting) database() secret.Text {
	url := s.password()
	if scheme, _, _ := strings.Cut(url.Reveal(), "://"); !url.IsZero() && scheme != "postgres" && scheme != "postgresql" {
		s.fail("must be an address that starts with postgres://; leave it out to keep the store in MESS_DIR")
	}
	return url
}

var (
	tokenScheme = regexp.MustCompile(`^(?i:bot|bearer|token)\s+`)
	notInToken  = regexp.MustCompile(`[^!-~]|\$\{`)
)

func parseToken(text string) (string, error) {
	text = clean(tokenScheme.ReplaceAllString(text, ""))
	if notInToken.MatchString(text) {
		return "", errors.New("holds a space, a line break or other text that no token has; copy the token alone")
	}
	return text, nil
}
