package secret_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"messrelay/internal/secret"
)

func TestNoWayOfPrintingShowsTheSecret(t *testing.T) {
	token := secret.New("hunter2")
	holder := struct{ Open, hidden secret.Text }{token, token}

	var out strings.Builder
	fmt.Fprintf(&out, "%v %+v %#v %s %q", holder, holder, holder, token, token)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "token", token, "holder", holder)
	if err := json.NewEncoder(&out).Encode(holder); err != nil {
		t.Fatal(err)
	}
	out.WriteString(secret.Redact("GET /hunter2 failed", token, secret.Text{}))

	if strings.Contains(out.String(), "hunter2") {
		t.Errorf("the secret was printed: %s", out.String())
	}
	if token.Reveal() != "hunter2" {
		t.Errorf("Reveal() = %q", token.Reveal())
	}
}

func TestASecretThatHoldsAnotherIsMaskedWhole(t *testing.T) {
	cutShort, whole := secret.New("xoxb-12"), secret.New("xoxb-1234-abcd")
	if got := secret.Redact("xoxb-1234-abcd was refused", cutShort, whole); got != "[secret] was refused" {
		t.Errorf("got %q", got)
	}
}
