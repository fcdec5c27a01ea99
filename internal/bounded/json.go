package bounded

import "messrelay/mess"

// CheckJSON refuses data that holds more than about so many values, since a value
// of two bytes may take a hundred once decoded. It does not check that the data is JSON.
func CheckJSON(data []byte, values int) error {
	left, quoted := values, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && (c == ',' || c == '[' || c == '{'):
			if left--; left < 0 {
				return mess.Refuse(mess.OverLimit, "the JSON is over the limit of %d values; send less at once", values)
			}
		}
	}
	return nil
}
