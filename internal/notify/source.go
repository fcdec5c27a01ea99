package notify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"messrelay/internal/plaintext"
)

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readText(file)
}

const maxRulesBytes = 64 << 10

func readText(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(plaintext.NewReader(r), maxRulesBytes+1))
	text := strings.TrimSpace(string(data))
	switch {
	case err != nil:
		return "", err
	case len(data) > maxRulesBytes:
		return "", fmt.Errorf("it is over the limit of %d KiB", maxRulesBytes>>10)
	case text == "":
		return "", errors.New("it is empty")
	}
	return text, nil
}

// fetchTimeout is short because the client waits for the server to start.
const fetchTimeout = 5 * time.Second

func fetch(ctx context.Context, address string) (text string, err error) {
	defer func() {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("it answers with HTTP status %d", response.StatusCode)
	}
	return readText(response.Body)
}
