package channels

// Follower is a Handler that wants all that people write in some channels. There,
// a message that stands under no other is heard too, with an empty Root.
type Follower interface {
	// Follows never blocks.
	Follows(channel string) bool
}

// Follows reports whether a handler wants all of a channel.
func Follows(h Handler, channel string) bool {
	follower, ok := h.(Follower)
	return ok && follower.Follows(channel)
}
