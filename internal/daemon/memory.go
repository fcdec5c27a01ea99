package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets garbage grow as large as what is in use. That is the pace while the two
// fit in comfortable, and beyond it garbage may be only leastPercent.
const (
	comfortable  = 180 << 20
	usualPercent = 100
	leastPercent = 25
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
	used := int(parts[0].Value.Uint64() + parts[1].Value.Uint64())
	percent := min(max((comfortable-used)/(used/100+1), leastPercent), usualPercent)
	// Setting it stops every goroutine for a moment.
	if percent != last {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*byte), setPace, percent)
}
