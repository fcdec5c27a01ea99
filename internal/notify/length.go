package notify

import (
	"fmt"
	"unicode/utf8"

	"messrelay/mess"
)

// The most characters that a note may have, without and with embed.
const (
	plainLimit = 2000
	embedLimit = 4096
)

func limitOf(embed bool) int {
	if embed {
		return embedLimit
	}
	return plainLimit
}

// CheckProse refuses a message that is too long.
func CheckProse(message string, embed bool) error {
	if embed {
		return checkLength(message, embedLimit, "shorten it")
	}
	return checkLength(message, plainLimit, fmt.Sprintf("shorten it, or set embed, which allows %d", embedLimit))
}

func checkLength(text string, limit int, fix string) error {
	if length := utf8.RuneCountInString(text); length > limit {
		return mess.Refuse(mess.OverLimit, "the note has %d characters and the limit is %d, so nothing was posted; %s", length, limit, fix)
	}
	return nil
}
