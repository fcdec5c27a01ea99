package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
)

// memory records all that a process has resident, and the part that is its own.
// The rest is the program and the store's file, which the system shares and can drop.
func (record recorder) memory(pid int, all, own line) {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))
	field := func(name string) float64 {
		kibibytes := regexp.MustCompile(name + `:\s*(\d*)|$`).FindSubmatch(status)[1]
		return must(strconv.ParseFloat(string(kibibytes), 64)) * 1024 / 1e6
	}
	record(all, field("VmRSS"))
	record(own, field("RssAnon"))
}
