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
	record(all, megabytesOf(pid, resident))
	record(own, megabytesOf(pid, anonymous))
}

const resident, anonymous = "VmRSS", "RssAnon"

func megabytesOf(pid int, field string) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))
	kibibytes := regexp.MustCompile(field + `:\s*(\d*)|$`).FindSubmatch(status)[1]
	return must(strconv.ParseFloat(string(kibibytes), 64)) * 1024 / 1e6
}
