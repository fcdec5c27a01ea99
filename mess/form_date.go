package mess

import (
	"regexp"
	"strings"
	"time"
)

var (
	daysFromToday = map[string]int{"yesterday": -1, "today": 0, "tomorrow": 1}
	weekday       = regexp.MustCompile(`^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? `)
	ordinal       = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b(?: of)?|^the `)
	dottedDate    = regexp.MustCompile(`^\d\d?\. ?\d\d?\. ?\d{4}$`)
	dateGaps      = regexp.MustCompile(`[ ,./年月日-]+`)
)

// readDate returns a day spelled like 2026-03-14.
func readDate(text string, now time.Time) (string, error) {
	text = strings.ToLower(plainDigits(undecorated(text)))
	if days, ok := daysFromToday[text]; ok {
		return now.AddDate(0, 0, days).Format(time.DateOnly), nil
	}
	named := weekday.FindStringSubmatch(text)
	text = ordinal.ReplaceAllString(weekday.ReplaceAllString(text, ""), "$1")

	layouts := []string{"2006 1 2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2 1 2006"}
	if !dottedDate.MatchString(text) { // Nobody who writes a date with dots puts the month first.
		layouts = append(layouts, "1 2 2006")
	}
	text = strings.Replace(strings.TrimSpace(dateGaps.ReplaceAllString(text, " ")), "sept ", "sep ", 1)
	var days []string
	for _, layout := range layouts {
		if day, err := time.Parse(layout, text); err == nil && (named == nil || strings.EqualFold(day.Format("Mon"), named[1])) {
			days = appendNew(days, day.Format(time.DateOnly))
		}
	}
	switch len(days) {
	case 0:
		return "", refuse(Invalid, "write a day that exists, with its year in full, like 2026-03-14 or 14 March 2026")
	case 1:
		return days[0], nil
	}
	return "", refuse(Ambiguous, "that can be read in two ways; write %s or %s", days[0], days[1])
}
