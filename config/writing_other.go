//go:build !linux

package config

// beingWritten has no way to find out on this system.
func beingWritten(string) bool { return false }
