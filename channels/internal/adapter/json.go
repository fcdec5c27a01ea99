package adapter

import "encoding/json"

// JSONWidth is a Limits.Width that counts bytes as JSON spells them.
func JSONWidth(text string) int {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return len(quoted) - len(`""`)
}
