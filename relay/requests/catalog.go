package requests

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"messrelay/mess"
)

// Catalog is what can be asked for, and of whom.
type Catalog struct {
	Capabilities []mess.Capability `json:"capabilities"`
	// BuiltIn is set where the tenant defines no capabilities, and these are examples.
	BuiltIn   bool           `json:"built_in,omitempty"`
	Executors []mess.Profile `json:"executors"`
	// Problems name the files that could not be read whole.
	Problems []string `json:"problems,omitempty"`
}

// builtInCapabilities give an agent ideas where the tenant has listed none.
var builtInCapabilities = []mess.Capability{
	{ID: "camera", Description: "Take a photo or a video", Tags: []string{"attachments"}},
	{ID: "check-door", Description: "See whether a door or window is shut and locked", Tags: []string{"security", "physical-access"}},
	{ID: "check-stove", Description: "See whether an appliance is off", Tags: []string{"security", "safety"}},
	{ID: "errand", Description: "Go out to buy, fetch or deliver something", Tags: []string{"mobility"}},
	{ID: "hands", Description: "Move, press, plug in or mend something", Tags: []string{"physical-access"}},
	{ID: "judgement", Description: "Decide or approve something", Tags: []string{"decisions"}},
	{ID: "phone-call", Description: "Ring someone and report what they said", Tags: []string{"communication"}},
}

// Catalog lists the capabilities and the executors.
func (s Service) Catalog(ctx context.Context, _ struct{}) (Catalog, error) {
	s.AwaitScans(ctx)
	capabilities, problems := s.FiledCapabilities()
	executors, err := s.KnownExecutors(ctx)
	if err != nil {
		return Catalog{}, err
	}
	if s.Confined() && len(problems) > 0 { // They name the server's paths.
		problems = []string{"some files of capabilities or executors do not read; mess-relay doctor names them to the relay's owner"}
	}
	if len(capabilities) == 0 {
		return Catalog{Capabilities: builtInCapabilities, BuiltIn: true, Executors: executors, Problems: problems}, nil
	}
	byID := func(a, b mess.Capability) int { return cmp.Compare(a.ID, b.ID) }
	return Catalog{Capabilities: slices.SortedFunc(maps.Values(capabilities), byID), Executors: executors, Problems: problems}, nil
}
