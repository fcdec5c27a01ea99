package config

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone database.

	"messrelay/mess"
)

// read parses a setting, and gives fallback for one that is unset or wrong.
func read[T any](s setting, fallback T, parse func(string) (T, error)) T {
	text := s.text()
	if text == "" {
		return fallback
	}
	value, err := parse(text)
	if err != nil {
		s.fail("%v", err)
		return fallback
	}
	return value
}

func (s setting) flag(fallback bool) bool { return read(s, fallback, parseFlag) }
func (s setting) url() string             { return read(s, "", parseURL) }
func (s setting) address() string         { return read(s, "", parseAddress) }

func (s setting) path() string { return s.resolve(s.operatorOnly("a file or a folder").text()) }

// resolve makes a path absolute: from the file's folder, or for a variable from the working one.
func (s setting) resolve(path string) string {
	if path == "" {
		return ""
	}
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`) {
		system, _ := os.UserHomeDir()
		home := cmp.Or(s.l.env("HOME"), s.l.env("USERPROFILE"), system)
		if home == "" {
			s.fail("there is no home folder for ~ to mean; give a full path")
			return ""
		}
		path = filepath.Join(home, strings.ReplaceAll(path[1:], `\`, "/"))
	}
	if s.inFile && !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(s.l.config.File), path)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		s.fail("%v; give a full path", err)
	}
	return absolute
}

func parseFlag(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on", "1":
		return true, nil
	case "false", "no", "n", "off", "0":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

func parseURL(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", errors.New("must be an address that starts with https:// or http://")
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("must be a base address, without a password, a ? or a #")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

var hostName = regexp.MustCompile(`^[\w.:%-]*$`)

// parseAddress takes a port alone to be on loopback.
func parseAddress(text string) (string, error) {
	text = strings.TrimSuffix(strings.TrimPrefix(text, "http://"), "/")
	if !strings.Contains(text, ":") {
		text = "127.0.0.1:" + text
	}
	host, port, splitErr := net.SplitHostPort(text)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || splitErr != nil || !hostName.MatchString(host) {
		return "", errors.New("must be a host and a port, like 127.0.0.1:6377")
	}
	return text, nil
}

func parsePriority(text string) (mess.Priority, error) {
	priority, err := mess.ParsePriority(text)
	if err != nil {
		return "", errors.New("must be background, normal, elevated or urgent")
	}
	return priority, nil
}

func parseDuration(text string) (time.Duration, error) {
	d, err := mess.ParseDuration(text)
	if err != nil {
		d, err = time.ParseDuration(text)
	}
	if err != nil || d <= 0 {
		return 0, errors.New("must be a duration above zero with its unit, like 90s or 1h30m")
	}
	return d, nil
}

// parseDurationOrOff gives zero for "off".
func parseDurationOrOff(text string) (time.Duration, error) {
	switch strings.ToLower(text) {
	case "0", "0s", "off", "never", "false", "no":
		return 0, nil
	}
	return parseDuration(text)
}

// parseRetention takes no less than a day, because a call that is repeated within a day must still find its thread.
func parseRetention(text string) (time.Duration, error) {
	age, err := parseDurationOrOff(text)
	if err != nil || age > 0 && age < 24*time.Hour {
		return 0, errors.New("must be a day or more, like 90d, or off")
	}
	return age, nil
}

var (
	digits        = regexp.MustCompile(`^\d+$`)
	groupedDigits = regexp.MustCompile(`^\d{1,3}([,_ ]\d{3})+$`)
	notDigit      = regexp.MustCompile(`\D`)
	size          = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-z]*)$`)
	sizeUnits     = map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	}
)

func parseCount(text string) (int, error) {
	if groupedDigits.MatchString(text) {
		text = notDigit.ReplaceAllString(text, "")
	}
	count, err := strconv.Atoi(text)
	if err != nil || count <= 0 {
		return 0, errors.New("must be a whole number above zero")
	}
	return count, nil
}

func parseSize(text string) (int64, error) {
	if found := size.FindStringSubmatch(strings.ToLower(text)); found != nil {
		count, err := strconv.ParseFloat(found[1], 64)
		if bytes := count * sizeUnits[found[2]]; err == nil && bytes >= 1 && bytes < 1<<62 {
			return int64(bytes), nil
		}
	}
	return 0, errors.New("must be a size above zero, like 50MiB or 1.5GB")
}

func parseZone(text string) (*time.Location, error) {
	text = strings.ReplaceAll(text, " ", "_")
	capitalised := zoneWord.ReplaceAllStringFunc(strings.ToLower(text), func(word string) string {
		return strings.ToUpper(word[:1]) + word[1:]
	})
	for _, name := range []string{text, capitalised, strings.ToUpper(text)} {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, errors.New("must be a time zone, like Europe/Lisbon or UTC")
}

var zoneWord = regexp.MustCompile(`[a-z]+`)

func parseTimeOfDay(text string) (time.Duration, error) {
	d, err := mess.ParseTimeOfDay(text)
	if err != nil {
		return 0, errors.New("must be a time of day, like 22:00")
	}
	return d, nil
}
