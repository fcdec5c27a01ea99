// Package api is the relay's REST door: a server and a client, both made from the table
// in package ops. call.go serves any operation, and do.go calls any.
//
// The files exchange_*.go put some operations in the shapes of the MESS exchange server as well.
package api

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"

	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/store"
)

// anyTenant in a path leaves the choice of tenant to the daemon.
const anyTenant store.Tenant = "-"

const (
	root      = "/api/v1"
	exchanges = root + "/exchanges/"

	// The values of these three are percent-encoded.
	nameHeader       = "Mess-Name"
	connectionHeader = "Mess-Connection"
	keyHeader        = "Idempotency-Key"

	// roleHeader, as "agent", gives up whatever else an issued token could do.
	roleHeader = "Mess-Role"

	challengeHeader = "Mess-Challenge"
	proofHeader     = "Mess-Proof"
	userAgent       = "mess-relay"

	maxBody   = mess.MaxBytes
	maxValues = 200_000
	maxHeader = 256
)

// Codes that only this door has.
const (
	// codeInternal is a failure that the caller cannot mend.
	codeInternal mess.Code = "internal"
	// codeStopping asks the caller to repeat the call once the daemon is back.
	codeStopping mess.Code = "stopping"
)

var statuses = map[mess.Code]int{
	mess.NotFound:        http.StatusNotFound,
	mess.Unauthenticated: http.StatusUnauthorized,
	mess.Forbidden:       http.StatusForbidden,
	mess.Ambiguous:       http.StatusConflict,
	mess.ClaimedByOther:  http.StatusConflict,
	mess.NotClaimed:      http.StatusConflict,
	mess.AlreadyFinal:    http.StatusConflict,
	mess.Unconfirmed:     http.StatusConflict,
	mess.OverLimit:       http.StatusRequestEntityTooLarge,
	mess.TooFast:         http.StatusTooManyRequests,
	mess.Unavailable:     http.StatusServiceUnavailable,
	codeStopping:         http.StatusServiceUnavailable,
	codeInternal:         http.StatusInternalServerError,
}

func statusOf(code mess.Code) int { return cmp.Or(statuses[code], http.StatusBadRequest) }

// proof shows that the daemon holds key, without giving the key away.
func proof(key secret.Text, challenge string) string {
	mac := hmac.New(sha256.New, []byte(key.Reveal()))
	mac.Write([]byte(challenge))
	return hex.EncodeToString(mac.Sum(nil))
}
