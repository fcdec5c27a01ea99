package config

import (
	"maps"
	"regexp"
	"time"
)

// Device is a browser in which a person has turned notifications on.
type Device struct {
	// Since is when they did. It gets nothing that was due earlier.
	Since time.Time
	// Admin is set if it was signed in with the right to approve.
	Admin bool
}

// DeviceName names the destination of a person's device, given its eight hex digits.
func DeviceName(executor, id string) string { return DirectName(executor, Platform("push-"+id)) }

var deviceName = regexp.MustCompile(`@push-[0-9a-f]{8}$`)

// IsDeviceName reports whether a destination is, or was, a device.
func IsDeviceName(name string) bool { return deviceName.MatchString(name) }

// WithDevice returns the executor with one more device, by the name of its destination.
func (e Executor) WithDevice(name string, d Device) Executor {
	devices := map[string]Device{name: d}
	maps.Copy(devices, e.Devices)
	e.Devices = devices
	return e
}
