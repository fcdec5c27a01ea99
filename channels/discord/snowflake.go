package discord

import (
	"cmp"
	"strconv"
	"time"
)

// A snowflake, Discord's kind of ID, starts with the milliseconds since 2015.
const (
	snowflakeEpoch = 1420070400000
	snowflakeShift = 22
)

func isSnowflake(id string) bool {
	_, err := strconv.ParseUint(id, 10, 64)
	return err == nil
}

// snowflake is 0 for what is none.
func snowflake(id string) uint64 {
	number, _ := strconv.ParseUint(id, 10, 64)
	return number
}

// timeOf is when an ID was given, or zero for the empty one.
func timeOf(id string) time.Time {
	if id == "" {
		return time.Time{}
	}
	return time.UnixMilli(int64(snowflake(id)>>snowflakeShift) + snowflakeEpoch)
}

// compareIDs orders snowflakes by age. The empty one is oldest.
func compareIDs(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// idBefore is the last ID that could have been given before a time.
func idBefore(t time.Time) string {
	return strconv.FormatUint(uint64(max(t.UnixMilli()-snowflakeEpoch, 1))<<snowflakeShift-1, 10)
}

// offsetID turns a bound that leaves an ID out into one that takes it in.
func offsetID(id string, by int64) string {
	number, _ := strconv.ParseInt(id, 10, 64)
	return strconv.FormatInt(number+by, 10)
}
