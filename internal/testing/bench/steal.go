package main

import (
	"os"
	"strconv"
	"strings"
)

// ticks is how long the processors have worked, and how long a virtual machine's
// host has kept them waiting. Even a few percent of that stretch the slowest calls.
type ticks struct{ worked, stolen float64 }

func readTicks() (t ticks) {
	const user, nice, system, steal = 1, 2, 3, 8
	fields := strings.Fields(string(must(os.ReadFile("/proc/stat"))))
	count := func(i int) float64 { return must(strconv.ParseFloat(fields[i], 64)) }
	return ticks{count(user) + count(nice) + count(system), count(steal)}
}

// percentStolen is the share of the time since then that was wanted and not given.
func (then ticks) percentStolen() float64 {
	now := readTicks()
	stolen := now.stolen - then.stolen
	return 100 * stolen / max(1, now.worked-then.worked+stolen)
}
