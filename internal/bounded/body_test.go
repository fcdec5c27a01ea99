package bounded

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/iotest"

	"messrelay/mess"
)

func read(ctx context.Context, body io.Reader) ([]byte, error) {
	return Body(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "/", body))
}

func TestABodyComesWholeOrIsRefused(t *testing.T) {
	for _, size := range []int{0, smallBody - 1, smallBody, smallBody + 1, mess.MaxBytes, mess.MaxBytes + 1} {
		ctx, cancel := context.WithCancel(t.Context())
		sent := bytes.Repeat([]byte("abcdefg"), size/7+1)[:size]
		// Behind another reader, its length is not announced.
		got, err := read(ctx, io.MultiReader(bytes.NewReader(sent)))
		if fits := size <= mess.MaxBytes; fits && (err != nil || !bytes.Equal(got, sent)) || !fits && !errors.Is(err, ErrTooLarge) {
			t.Errorf("%d bytes gave %d: %v", size, len(got), err)
		}
		cancel()
		if _, err := read(t.Context(), io.MultiReader(bytes.NewReader(sent[:size%(2*smallBody)]), iotest.ErrReader(io.ErrUnexpectedEOF))); mess.CodeOf(err) != mess.Invalid {
			t.Errorf("a body that broke off: %v", err)
		}
	}
}

func TestLargeBodiesTakeTurnsAndSmallOnesDoNotWait(t *testing.T) {
	first, finish := context.WithCancel(t.Context())
	defer finish()
	if _, err := read(first, bytes.NewReader(make([]byte, mess.MaxBytes))); err != nil {
		t.Fatal(err)
	}
	if memory.TryAcquire(smallBody) {
		t.Fatal("the largest body left room")
	}
	if _, err := read(t.Context(), bytes.NewReader(make([]byte, smallBody-1))); err != nil {
		t.Fatal(err)
	}
	finish()
	if _, err := read(t.Context(), bytes.NewReader(make([]byte, smallBody))); err != nil {
		t.Fatal(err)
	}
}
