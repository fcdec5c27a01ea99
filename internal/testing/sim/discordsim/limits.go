package discordsim

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

func at(path string, index int) string { return path + "." + strconv.Itoa(index) }

// checkText counts code points. White space alone does not make a required text.
func checkText(path, text string, least, most int) *refusal {
	if least > 0 && strings.TrimSpace(text) == "" {
		return invalid(path, "is required")
	}
	if n := utf8.RuneCountInString(text); n > most {
		return invalid(path, "must be %d or fewer in length, not %d", most, n)
	}
	return nil
}

func checkCount(path string, n, least, most int) *refusal {
	if n < least || n > most {
		return invalid(path, "must be between %d and %d, not %d", least, most, n)
	}
	return nil
}

// checkURL lets an empty address pass.
func checkURL(path, address string, most int, schemes ...string) *refusal {
	if address == "" {
		return nil
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || !slices.Contains(append(schemes, "http", "https"), u.Scheme) {
		return invalid(path, "is not a well formed URL")
	}
	return checkText(path, address, 0, most)
}
