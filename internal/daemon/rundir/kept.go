package rundir

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/moby/sys/atomicwriter"

	"messrelay/config"
	"messrelay/internal/drivers"
)

// readJSON reports whether the file is there and can be made out.
func readJSON[T any](path string) (value T, found bool, err error) {
	data, err := retrying(func() ([]byte, error) { return os.ReadFile(path) })
	if errors.Is(err, fs.ErrPermission) {
		return value, false, err
	}
	return value, json.Unmarshal(data, &value) == nil, nil
}

// writeJSON replaces a file in one step, unless it holds the value already.
func writeJSON[T any](path string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	data = append(data, '\n')
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	_, err = retrying(func() (struct{}, error) { return struct{}{}, atomicwriter.WriteFile(path, data, 0o600) })
	return err
}

// StoreMark names the store that the folder's daemon last ran on.
type StoreMark struct {
	ID         string `json:"id"`
	PostgreSQL bool   `json:"postgresql"`
}

// StoreMarkFile holds the StoreMark.
func (d Dir) StoreMarkFile() string { return d.file("store.json") }

// ReadStoreMark reports whether there is one.
func (d Dir) ReadStoreMark() (mark StoreMark, found bool, err error) {
	return readJSON[StoreMark](d.StoreMarkFile())
}

// WriteStoreMark replaces the mark.
func (d Dir) WriteStoreMark(mark StoreMark) error { return writeJSON(d.StoreMarkFile(), mark) }

func (d Dir) lastConfigFile() string { return d.file("last-config.json") }

// KeepConfig records the config file that a daemon runs on as the last good one.
func (d Dir) KeepConfig(source config.Source) error { return writeJSON(d.lastConfigFile(), source) }

// Loaded is a config that a daemon can run on.
type Loaded struct {
	config.Loaded
	// Refused, if set, is why this is the last good config and not the file's.
	Refused error
}

// writerTimeout is how long a first config file is given to be finished.
const writerTimeout = 5 * time.Second

// LoadConfig reads the config or, for what is not fit to run on, the last good one.
func LoadConfig(env config.Env) (Loaded, error) {
	messDir, err := config.Dir(env)
	if err != nil {
		return Loaded{}, err
	}
	last, _, err := readJSON[config.Source](In(messDir).lastConfigFile())
	if err != nil {
		return Loaded{}, err
	}
	for end := time.Now().Add(writerTimeout); ; time.Sleep(10 * Poll) {
		cfg, source, readErr := config.Read(drivers.All, env)
		err := cmp.Or(readErr, source.Follows(last))
		// Having had no file is no config to go back to: the first may be the one that holds requests.
		if err != nil && last.Path == source.Path && len(last.Text) > 0 {
			if lastConfig, lastErr := last.Load(drivers.All, env); lastErr == nil {
				next, refused := config.Loaded{Config: lastConfig, Source: last}.Next(cfg, source, readErr)
				return Loaded{Loaded: next, Refused: refused}, nil
			}
		}
		if !errors.Is(err, config.ErrBeingWritten) || time.Now().After(end) {
			return Loaded{Loaded: config.Loaded{Config: cfg, Source: source}}, err
		}
	}
}
