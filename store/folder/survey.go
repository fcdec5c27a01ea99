package folder

import (
	"hash/maphash"
	"os"
	"path"
	"path/filepath"
	"slices"

	"messrelay/mess"
	"messrelay/store"
)

// survey is what one sweep finds on the shelves. Listing a directory costs several times as much
// as a look at one file, so it lists none in which the last survey found only the usual thread
// file. If another has appeared since, the directory's own stamp shows it.
type survey struct {
	// shelves are as they were when it began. files and dirs are the checksums that it found.
	shelves, files, dirs store.Shelves
	// unusual holds a hash of each entry that has to be listed.
	unusual map[uint64]bool
}

func newSurvey(shelves store.Shelves) survey {
	return survey{shelves, store.Shelves{}, store.Shelves{}, map[uint64]bool{}}
}

var entrySeed = maphash.MakeSeed()

// add looks at an entry. What cannot be read is missing from the checksums.
func (s survey) add(d disk, day, entry string, last survey) {
	// These looks read nothing, and through os.Root each would take several system calls.
	info, err := os.Lstat(filepath.Join(d.Name(), local(entry)))
	if err != nil {
		return
	}
	s.dirs.Add(day, entry, stampOf(info).String())
	usual, hash := entry+"/"+mess.PartName(0, mess.Ref(path.Base(entry))), maphash.String(entrySeed, entry)
	if info.IsDir() && s.follows(last, day) && !last.unusual[hash] {
		if file, err := os.Lstat(filepath.Join(d.Name(), local(usual))); err == nil {
			s.files.Add(day, usual, stampOf(file).String())
		}
		return
	}
	found, _ := d.walk(entry, info)
	for _, f := range found {
		s.files.Add(day, f.path, f.stamp.String())
	}
	if info.IsDir() && (len(found) != 1 || found[0].path != usual) {
		s.unusual[hash] = true
	}
}

// follows reports whether the last survey covered a day, shelved as it is now.
func (s survey) follows(last survey, day string) bool { return last.shelves[day] == s.shelves[day] }

// changed lists the days that are not as they were shelved.
func (s survey) changed(last survey) []string {
	touched := slices.DeleteFunc(last.dirs.Differing(s.dirs), func(day string) bool { return !s.follows(last, day) })
	return append(s.shelves.Differing(s.files), touched...)
}
