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
	// A body over smallBody waits on disk, where a slow sender holds up nobody,
	// until it is whole and there is room for it.
	smallBody = 64 << 10
	// longestTurn is how long a call keeps its room, so that a long wait does not hold it.
	longestTurn = 10 * time.Second
)

// room counts the bytes of large bodies in memory. Each takes several times its size.
var room = semaphore.NewWeighted(mess.MaxBytes)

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
		data, err = readInTurn(r.Context(), io.MultiReader(bytes.NewReader(data), body))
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

// readInTurn spools a body to disk, and reads it once there is room. The room is given
// back when ctx ends, or after longestTurn.
func readInTurn(ctx context.Context, body io.Reader) ([]byte, error) {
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
		err = room.Acquire(ctx, size)
	}
	if err != nil {
		return nil, err
	}
	turn, end := context.WithTimeout(ctx, longestTurn)
	context.AfterFunc(turn, func() { end(); room.Release(size) })
	data := make([]byte, size)
	_, err = spool.ReadAt(data, 0)
	return data, err
}
