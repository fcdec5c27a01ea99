package mess

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	zonedLayouts = []string{
		"2006-1-2 15:04:05Z07:00", "2006-1-2 15:04Z07:00", "2006-1-2 15:04:05Z0700", "2006-1-2 15:04:05Z07",
		"2006-1-2 15:04:05 Z07:00", "2006-1-2 15:04 Z07:00", "2006-1-2 15:04:05 Z0700", "2006-1-2 15:04:05 Z07",
		"20060102 150405Z0700", "Mon, 2 Jan 2006 15:04:05 Z0700", "Mon, 2 Jan 2006 15:04:05 Z07:00",
	}
	localLayouts = []string{
		"2006-1-2 15:04:05", "2006-1-2 15:04", "2006-1-2 3:04 PM", "2006-1-2 3:04:05 PM",
		"2 Jan 2006 15:04", "2 January 2006 15:04", "Jan 2, 2006 15:04", "January 2, 2006 15:04",
		"2.1.2006 15:04:05", "2.1.2006 15:04",
	}
	dayLayouts = []string{"2006-1-2", "2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "2.1.2006"}

	dateTimeGap = regexp.MustCompile(`(\d)T(\d)`)
	utcName     = regexp.MustCompile(` ?(UTC|GMT)$`)
)

// ParseTime reads a date, with or without a time of day. One that names no
// zone is in the given one. Spellings that could mean two days are refused.
func ParseTime(s string, zone *time.Location) (time.Time, error) {
	t, _, err := parseTime(s, zone)
	return storable(t), err
}

// The times that JSON and thread files can spell.
var (
	firstTime = time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)
	lastTime  = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
)

// storable is for the likes of 9999-12-31, which a zone can move into another year.
func storable(t time.Time) time.Time {
	if t.After(lastTime) {
		return lastTime
	}
	return Later(t, firstTime)
}

func parseTime(s string, zone *time.Location) (t time.Time, dayOnly bool, err error) {
	if t, err := time.Parse(time.RFC3339, s); err == nil {
		return t.UTC(), false, nil
	}
	tidy := strings.ToUpper(strings.Join(strings.Fields(s), " "))
	tidy = utcName.ReplaceAllString(dateTimeGap.ReplaceAllString(strings.ReplaceAll(tidy, "/", "-"), "$1 $2"), " Z")
	for i, layouts := range [][]string{dayLayouts, localLayouts, zonedLayouts} {
		for _, layout := range layouts {
			if t, err := time.ParseInLocation(layout, tidy, zone); err == nil {
				return t.UTC(), i == 0, nil
			}
		}
	}
	return time.Time{}, false, refuse(Invalid, "%q is not a time; write it like 2026-03-14T18:00:00Z", s)
}

var (
	durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-z]+),? ?(?:and )?`)
	units        = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": 24 * time.Hour, "day": 24 * time.Hour, "w": 7 * 24 * time.Hour, "week": 7 * 24 * time.Hour,
	}
	isoDuration = regexp.MustCompile(`^p((?:[\d.]+[wd])*)(?:t((?:[\d.]+[hms])+))?$`)
)

const longestDuration = 100 * 365 * 24 * time.Hour

// ParseDuration reads 90s, 1h30m, 2d, "in 20 minutes" or PT2H.
func ParseDuration(s string) (time.Duration, error) {
	bad := refuse(Invalid, "%q is not a duration; write it like 20m, 1h30m or 2d", s)
	rest := strings.TrimPrefix(strings.ToLower(strings.Join(strings.Fields(s), " ")), "in ")
	rest = isoDuration.ReplaceAllString(rest, "$1$2")
	if rest == "" {
		return 0, bad
	}
	var total float64
	for rest != "" {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, bad
		}
		name := part[2]
		if len(name) > len("ms") {
			name = strings.TrimSuffix(name, "s")
		}
		count, err := strconv.ParseFloat(part[1], 64)
		total += count * float64(units[name])
		if err != nil || units[name] == 0 || total > float64(longestDuration) {
			return 0, bad
		}
		rest = rest[len(part[0]):]
	}
	return time.Duration(total), nil
}

// parseMoment reads a time, or a duration counted from now. As a deadline, a
// day alone lasts to its end.
func parseMoment(s string, now time.Time, zone *time.Location, deadline bool) (time.Time, error) {
	if d, err := ParseDuration(s); err == nil {
		return now.Add(d), nil
	}
	t, dayOnly, err := parseTime(s, zone)
	if err != nil {
		return t, refuse(Invalid, "%q is neither a time nor a duration; write it like 2026-03-14T18:00:00Z or 2h", s)
	}
	if dayOnly && deadline {
		t = t.In(zone).AddDate(0, 0, 1).Add(-time.Second).UTC()
	}
	return storable(t), nil
}

// Time makes the text by which a thread gives a time.
func Time(t time.Time) Value { return Text(t.UTC().Format(time.RFC3339Nano)) }

// ParseTimeOfDay reads 22:00 or 10pm as the time since midnight on the clock's face.
func ParseTimeOfDay(s string) (time.Duration, error) {
	text := strings.ToUpper(strings.ReplaceAll(s, " ", ""))
	if text == "24:00" {
		return 0, nil
	}
	for _, layout := range []string{"15:04", "15:04:05", "15.04", "3:04PM", "3:04:05PM", "3PM", "15"} {
		if t, err := time.Parse(layout, text); err == nil {
			return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute, nil
		}
	}
	return 0, refuse(Invalid, "%q is not a time of day; write it like 22:00", s)
}

// Sooner is the earlier of two times, where zero means never.
func Sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Later is the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
