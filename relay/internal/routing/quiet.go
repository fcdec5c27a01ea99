package routing

import (
	"time"

	"messrelay/config"
	"messrelay/mess"
)

// firstChance returns at, or the end of the quiet hours that it falls in. Urgent requests do not wait.
func firstChance(q config.QuietHours, priority mess.Priority, at time.Time) time.Time {
	if priority == mess.Urgent {
		return at
	}
	// Going minute by minute is right even on the nights when clocks skip or repeat an hour.
	for isQuiet(q, at) {
		at = at.Truncate(time.Minute).Add(time.Minute)
	}
	return at
}

func isQuiet(q config.QuietHours, at time.Time) bool {
	const day = 24 * time.Hour
	// Hours that never end would hold a card for ever, so they count as none.
	start, end := q.Start.Truncate(time.Minute)%day, q.End.Truncate(time.Minute)%day
	if start == end {
		return false
	}
	hour, minute, _ := at.In(q.Zone).Clock()
	now := time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute
	if start < end {
		return start <= now && now < end
	}
	return now >= start || now < end
}
