package pushsim

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

const (
	saltLength = 16
	// The header is the salt, the size of a record, the length of the sender's key, and that key.
	keyStart, headerLength = saltLength + 4 + 1, keyStart + 65
)

// decrypt opens a body of one record, as RFC 8291 says. It shares no code with the sender.
func decrypt(body []byte, key *ecdh.PrivateKey, auth []byte) ([]byte, error) {
	if len(body) < headerLength || body[keyStart-1] != headerLength-keyStart || len(body)-headerLength > int(binary.BigEndian.Uint32(body[saltLength:])) {
		return nil, errors.New("the body is not a header and one record")
	}
	sender, err := ecdh.P256().NewPublicKey(body[keyStart:headerLength])
	if err != nil {
		return nil, err
	}
	// None of these fails for keys of these sizes.
	shared, _ := key.ECDH(sender)
	material, _ := hkdf.Key(sha256.New, shared, auth, "WebPush: info\x00"+string(key.PublicKey().Bytes())+string(sender.Bytes()), 32)
	contentKey, _ := hkdf.Key(sha256.New, material, body[:saltLength], "Content-Encoding: aes128gcm\x00", 16)
	nonce, _ := hkdf.Key(sha256.New, material, body[:saltLength], "Content-Encoding: nonce\x00", 12)
	block, _ := aes.NewCipher(contentKey)
	gcm, _ := cipher.NewGCM(block)

	padded, err := gcm.Open(nil, nonce, body[headerLength:], nil)
	plain, last := bytes.CutSuffix(bytes.TrimRight(padded, "\x00"), []byte{2})
	if err != nil || !last {
		return nil, errors.New("the body does not decrypt")
	}
	return plain, nil
}

var (
	vapidShape   = regexp.MustCompile(`^vapid t=(([\w-]+)\.([\w-]+))\.([\w-]{86}), ?k=([\w-]+)$`)
	contactShape = regexp.MustCompile(`^(mailto:[^:@\s]+@|https://)[^:\s]+\.\w+`)
)

// checkVAPID checks an Authorization header as RFC 8292 says.
func checkVAPID(header, wantKey, origin string) error {
	parts := vapidShape.FindStringSubmatch(header)
	if parts == nil || parts[5] != wantKey {
		return errors.New("the authorization is not a VAPID token with the subscription's key")
	}
	decode := func(text string) []byte {
		data, _ := encoding.DecodeString(text) // Whatever reads it then fails.
		return data
	}
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), decode(wantKey))
	signed, signature := sha256.Sum256([]byte(parts[1])), decode(parts[4])
	if err != nil || !ecdsa.Verify(key, signed[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])) {
		return errors.New("the token's signature is wrong")
	}
	var token struct {
		Alg, Aud, Sub string
		Exp           int64
	}
	err = errors.Join(json.Unmarshal(decode(parts[2]), &token), json.Unmarshal(decode(parts[3]), &token))
	left := time.Until(time.Unix(token.Exp, 0))
	if err != nil || token.Alg != "ES256" || token.Aud != origin || left <= 0 || left > 24*time.Hour ||
		!contactShape.MatchString(token.Sub) || strings.Contains(token.Sub, "localhost") {
		return fmt.Errorf("the token's claims are wrong: %+v", token)
	}
	return nil
}
