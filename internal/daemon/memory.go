package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets garbage grow as large as what is in use, which costs the least time. With
// a large heap, or the stacks of thousands of waits, memory matters more.
const (
	usualPercent, tightPercent = 100, 25
	largeHeap, largeStacks     = 160 << 20, 48 << 20
)

// BoundGarbage has this process collect sooner once it is large, unless GOGC is set.
func BoundGarbage() {
	if os.Getenv("GOGC") == "" {
		setPace(usualPercent)
	}
}

// setPace runs again after each collection.
func setPace(last int) {
	parts := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(parts)
	percent := usualPercent
	if parts[0].Value.Uint64() > largeHeap || parts[1].Value.Uint64() > largeStacks {
		percent = tightPercent
	}
	// Setting it stops every goroutine for a moment.
	if percent != last {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*byte), setPace, percent)
}
