// Package bounded reads what clients send within a fixed amount of memory,
// however many, slow or large they are.
package bounded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/semaphore"

	"messrelay/mess"
)

const (
	// A body over smallBody is first written to disk, so that a slow sender takes no memory.
	smallBody = 64 << 10
	// reservationTimeout ends the reservation of a call that goes on to wait for an answer.
	reservationTimeout = 10 * time.Second
)

// memory limits the bytes of large bodies in memory. Each takes several times its size.
var memory = semaphore.NewWeighted(mess.MaxBytes)

// ErrTooLarge refuses a body of over mess.MaxBytes.
var ErrTooLarge = mess.Refuse(mess.OverLimit, "the request is larger than the limit of %d MiB: send less at once, or smaller files", mess.MaxBytes>>20)

// Body reads the whole of a request's body. What the sender did wrong is a refusal.
func Body(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > mess.MaxBytes {
		return nil, ErrTooLarge
	}
	body := http.MaxBytesReader(w, r.Body, mess.MaxBytes)
	data, err := io.ReadAll(io.LimitReader(body, smallBody))
	if len(data) == smallBody {
		data, err = readLarge(r.Context(), io.MultiReader(bytes.NewReader(data), body))
	}
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	_, ours := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return data, nil
	case tooLarge:
		return nil, ErrTooLarge
	case ours:
		return nil, fmt.Errorf("the daemon cannot hold a large request (%w): give it a TMPDIR with room", err)
	}
	return nil, mess.Refuse(mess.Invalid, "the request's body did not arrive whole (%v): send it again", err)
}

// readLarge spools a body to disk, and reads it once memory is reserved for it. The
// reservation ends with ctx, or after reservationTimeout.
func readLarge(ctx context.Context, body io.Reader) ([]byte, error) {
	spool, err := os.CreateTemp("", "mess-relay-body-*")
	if err != nil {
		return nil, err
	}
	// Where an open file can be removed, not even a crash leaves it behind.
	if os.Remove(spool.Name()) != nil {
		defer os.Remove(spool.Name())
	}
	defer spool.Close()
	size, err := io.Copy(spool, body)
	if err == nil {
		err = memory.Acquire(ctx, size)
	}
	if err != nil {
		return nil, err
	}
	reservation, end := context.WithTimeout(ctx, reservationTimeout)
	context.AfterFunc(reservation, func() { end(); memory.Release(size) })
	data := make([]byte, size)
	_, err = spool.ReadAt(data, 0)
	return data, err
}
