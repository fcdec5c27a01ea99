package sim

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// Monitor is how a test watches a simulator, which embeds it. The zero one is ready.
type Monitor struct {
	mu         sync.Mutex
	changed    chan struct{}
	violations []string
}

// Await returns once done reports true, asking again after each change.
func (m *Monitor) Await(ctx context.Context, done func() bool) error {
	for {
		changed := m.nextChange()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("waiting on a simulator (violations: %q): %w", m.Violations(), ctx.Err())
		}
	}
}

func (m *Monitor) nextChange() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.changed == nil {
		m.changed = make(chan struct{})
	}
	return m.changed
}

// Wake has every Await ask again. The simulator calls it after a change.
func (m *Monitor) Wake() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// Violate records what a client has done wrong.
func (m *Monitor) Violate(format string, args ...any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.violations = append(m.violations, fmt.Sprintf(format, args...))
}

// Violations lists what clients have done wrong.
func (m *Monitor) Violations() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.violations)
}

// TakeViolations returns the violations so far, which then no longer fail the test.
func (m *Monitor) TakeViolations() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := m.violations
	m.violations = nil
	return taken
}
