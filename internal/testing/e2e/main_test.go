package e2e

import (
	"testing"

	"messrelay/internal/testing/e2e/program"
)

const moduleRoot = "../../.."

func TestMain(m *testing.M) {
	defer program.Remove()
	m.Run()
}

func binary(t testing.TB) string { return program.Path(t) }
