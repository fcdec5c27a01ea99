package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// An erasure wipes the pages that no read is using, so a backup that kept its
// transaction open for a slow client would keep the words on the disk.
func TestAStalledBackupHoldsUpNoErasureInALongThread(t *testing.T) {
	t.Parallel()
	h := newWorld(t).hub("tenants: {home: {}}")
	owner := h.ownerOf("home")
	send := func(format string, args ...any) requests.Receipt {
		receipt, err := ops.Send.Call(h.ctx, owner, requests.Sending{Text: fmt.Sprintf(format, args...)})
		h.must(err)
		return receipt
	}
	noise := func(size int) string {
		var text strings.Builder
		for text.Len() < size {
			text.WriteString(rand.Text())
		}
		return text.String()
	}
	ref := send("- request: {intent: Set up the router}").Threads[0].Thread.Ref
	send("- status: {re: %s, code: claimed, message: The password is hunter2}", ref)
	for range 3 {
		send("- response: {re: %s, content: [%s]}", ref, noise(5000))
	}
	// Compressed, this is more than the sockets between the two can take.
	for range 24 {
		send(`[{"request": {"intent": "Fill the store", "context": [%q]}}]`, noise(500_000))
	}

	stalled := h.open(h.daemon().RunKey, "GET", "/api/v1/backup", "")
	defer stalled.Body.Close()
	h.succeeds("erase", "--tenant", "home", string(ref)+"/claim-001")
	h.eventually("the words are out of every file", func() bool { return len(h.filesWith("hunter2")) == 0 })

	data, err := io.ReadAll(stalled.Body)
	h.must(err)
	file := filepath.Join(t.TempDir(), "slow.backup")
	h.must(os.WriteFile(file, data, 0o600))
	contains(t, h.succeeds("restore", "--check", file), "25 threads")
}
