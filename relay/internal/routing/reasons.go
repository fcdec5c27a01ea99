package routing

import (
	"fmt"
	"strings"
)

// Reason says why the request passes the address by.
func (s Skip) Reason() string {
	switch {
	case len(s.Lacks) > 0:
		return "lacks " + strings.Join(s.Lacks, " and ")
	case s.MinPriority != "":
		return fmt.Sprintf("takes only priority %s or above", s.MinPriority)
	}
	return "has no chat account or webhook, and answers in the web inbox"
}

// WhyUnmatched says that nobody has what a request requires, and where it goes instead.
func (p Plan) WhyUnmatched(requires []string) string {
	var places []string
	for _, stop := range p.Stops {
		if stop.Step == 0 {
			places = append(places, stop.Destination)
		}
	}
	if len(places) == 0 {
		places = []string{"the web inbox"}
	}
	return fmt.Sprintf("No executor is listed as having %s, so the request goes to %s, where someone may still take it.",
		strings.Join(requires, " and "), strings.Join(places, " and "))
}
