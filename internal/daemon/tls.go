package daemon

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"messrelay/config"
)

// certificate follows its files, so that a renewal needs no restart.
type certificate struct {
	files config.TLS
	log   *slog.Logger

	mu      sync.Mutex
	tried   string
	current *tls.Certificate
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.refresh(); err != nil {
		c.log.Warn("the last good certificate stays in use", "error", err)
	}
	return c.current, nil
}

// refresh reads the files if they have changed since it last tried.
func (c *certificate) refresh() error {
	state := stateOf(c.files.CertFile) + stateOf(c.files.KeyFile)
	if state == c.tried {
		return nil
	}
	c.tried = state
	pair, err := tls.LoadX509KeyPair(c.files.CertFile, c.files.KeyFile)
	if err != nil {
		return fmt.Errorf("%w: set tls.cert_file and tls.key_file to a certificate and its key, in PEM", err)
	}
	c.current = &pair
	return nil
}

func stateOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(info.ModTime(), info.Size())
}
