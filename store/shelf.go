package store

import (
	"strings"

	"messrelay/mess"
)

// Shelver is a Tree that can forget old entries, so that its memory does not grow with
// its history. A shelf is the ended threads of one day, and only its Sum is remembered.
// Scan leaves its entries out, and a batch must not touch them.
type Shelver interface {
	// Sums returns the Sum of each day whose ended threads are as the caller knows them.
	Sums() map[string]Sum
	// SetShelves says which days are shelved from now on. The next Scan returns all
	// the entries of a day that no longer is.
	SetShelves(map[string]Sum)
	// Disturbed lists the shelves whose files have changed. Wake announces them.
	Disturbed() []string
}

// Sum changes when any file of a shelf does. It means the same in every run.
type Sum uint64

// ShelfOf returns the day of an ended thread's entry, and "" for any other.
func ShelfOf(entry string) (day string) {
	for _, folder := range []mess.Folder{mess.FinishedFolder, mess.CanceledFolder} {
		if name, ok := strings.CutPrefix(entry, ExchangeDir+"/"+StatePrefix+string(folder)+"/"); ok {
			day, _, _ = mess.Ref(name).Serial()
		}
	}
	return strings.Clone(day) // A map that kept the day would keep the whole path.
}
