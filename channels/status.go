package channels

// Status is the health of a connection.
type Status struct {
	Online bool
	// Problem says what is wrong and how to mend it. An online connection may
	// have one too.
	Problem string
	// Shards is set while only some of the connection's are online.
	Shards Shards
}

// Shards has a byte for each of the sockets that share a bot's events: ShardUp or ShardDown.
// It is a string so that a Status can be compared.
type Shards string

// The states of a shard.
const (
	ShardUp   = '+'
	ShardDown = '-'
)

// At returns the status as it is for one place, which only its own shard affects.
func (s Status) At(place Place) Status {
	switch {
	case s.Shards == "" || place.Channel == "":
		return s
	case s.Shards[place.ShardKey%uint64(len(s.Shards))] == ShardDown:
		return Status{Problem: s.Problem}
	}
	return Status{Online: true}
}
