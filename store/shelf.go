package store

import (
	"fmt"
	"hash/fnv"
	"strings"

	"messrelay/mess"
)

// Shelves holds a checksum for each of some days. A shelf is the ended threads of one day, of
// which a Tree remembers nothing else, so that its memory does not grow with its history.
type Shelves map[string]uint64

// ShelfOf returns the day of an ended thread's entry, and "" for any other.
func ShelfOf(entry string) (day string) {
	for _, folder := range []mess.Folder{mess.FinishedFolder, mess.CanceledFolder} {
		if name, ok := strings.CutPrefix(entry, ExchangeDir+"/"+StatePrefix+string(folder)+"/"); ok {
			name, _, _ = strings.Cut(name, ".") // A lone file has an extension.
			day, _, _ = mess.Ref(name).Serial()
		}
	}
	return strings.Clone(day) // A map that kept the day would keep the whole path.
}

// Has reports whether an entry is on one of the shelves.
func (s Shelves) Has(entry string) bool {
	_, has := s[ShelfOf(entry)]
	return has
}

// Add counts a path towards the checksum of a day, in any order. Its state must change with its content.
func (s Shelves) Add(day, path, state string) {
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, path, "\x00", state)
	s[day] += hash.Sum64()
}

// Differing lists the days whose checksum in found is another.
func (s Shelves) Differing(found Shelves) (days []string) {
	for day, sum := range s {
		if found[day] != sum {
			days = append(days, day)
		}
	}
	return days
}

// Unshelved copies the entries that are on no shelf. A map from which the others were deleted would keep its size.
func Unshelved[V any](s Shelves, byEntry map[string]V) map[string]V {
	rest := map[string]V{}
	for entry, value := range byEntry {
		if !s.Has(entry) {
			rest[entry] = value
		}
	}
	return rest
}
