package doctor

import (
	"context"

	"messrelay/internal/hosts"
)

// checkHosts says nothing of a host that does not use the relay.
func (e *exam) checkHosts(ctx context.Context) {
	for _, host := range hosts.All() {
		report := e.about("host", host.Name)
		switch connected, warnings, err := host.Check(ctx, e.env); {
		case err != nil:
			report.fail("%v", err)
		case len(warnings) > 0:
			report.sayIfNew(Warning, warnings...)
		case connected:
			report.ok("%s is connected", host.Title)
		}
	}
}
