package plaintext

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestTextIsReadByItsMark(t *testing.T) {
	for saved, want := range map[string]string{
		"": "", "a": "a", "hé": "hé", "\xef\xbb\xbfhé": "hé", "\xff\xfeh\x00\xe9\x00": "hé", "\xfe\xff\x00h\x00\xe9": "hé",
		"\xff\xfeh\x00i": "h\ufffd", strings.Repeat("é€", 5000): strings.Repeat("é€", 5000),
	} {
		got, err := io.ReadAll(NewReader(strings.NewReader(saved)))
		if decoded := Decode([]byte(saved)); err != nil || string(got) != want || decoded != want {
			t.Errorf("%.20q was read as %.20q (%v) and decoded as %.20q", saved, got, err, decoded)
		}
	}
}

func TestAnotherEncodingIsRefused(t *testing.T) {
	for _, saved := range []string{"caf\xe9 au lait", "caf\xe9", "\xef\xbb\xbfcaf\xe9!", strings.Repeat("a", 100_000) + "\xfc."} {
		if _, err := io.ReadAll(NewReader(strings.NewReader(saved))); !errors.Is(err, ErrNotText) {
			t.Errorf("%.20q gave %v", saved, err)
		}
	}
}
