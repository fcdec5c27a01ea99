package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"messrelay/relay/auth"
)

// certify writes a new self-signed certificate, and returns a client that trusts only that.
func (w *world) certify() *http.Client {
	public, key, err := ed25519.GenerateKey(nil)
	w.must(err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	w.must(err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	w.must(err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	w.must(os.WriteFile(filepath.Join(w.dir, "cert.pem"), certPEM, 0o600))
	w.must(os.WriteFile(filepath.Join(w.dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}), 0o600))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
}

func TestHTTPSFollowsItsCertificateFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const config = "tls: {cert_file: cert.pem, key_file: key.pem}"
	w.configure(config)
	contains(t, w.run("serve").stderr, "tls.cert_file")

	client := w.certify()
	h := w.hub(config)
	token := h.token("default", auth.TokenSpec{Name: "laptop"})
	h.url = "https://" + regexp.MustCompile(`HTTPS" address=(\S+)`).FindStringSubmatch(h.server.stderr.String())[1]
	reaches := func(client *http.Client) {
		t.Helper()
		resp, err := client.Get(h.url + "/ready")
		w.must(err)
		resp.Body.Close()
		contains(t, resp.Status, "200")
	}
	reaches(client)
	contains(t, h.elsewhere(token).run("list").stderr, "is not trusted")

	w.must(os.WriteFile(filepath.Join(w.dir, "key.pem"), []byte("half written"), 0o600))
	reaches(client)
	reaches(w.certify())
}
