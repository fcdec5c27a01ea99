package config

// Limits are a tenant's quotas.
type Limits struct {
	// Attachment is the most bytes in one file, and Storage in all of them.
	Attachment  int64 `json:"attachment"`
	Storage     int64 `json:"storage"`
	OpenThreads int   `json:"open_threads"`
	// Text is the most bytes of all else that is stored: threads, mail, the journal. Zero is no bound.
	Text int64 `json:"text,omitempty"`
	// OpenPerAgent bounds one agent's open requests and unsent notes. Zero is no bound.
	OpenPerAgent int `json:"open_per_agent"`
	// These are for each issued token. Waits counts streams too.
	WritesPerMinute int `json:"writes_per_minute"`
	ReadsPerMinute  int `json:"reads_per_minute"`
	Waits           int `json:"waits"`
	// Tokens bounds the valid tokens and grants, as each has rates of its own. Zero is no bound.
	Tokens int `json:"tokens,omitempty"`
}

// DefaultLimits are those of a tenant that the operator made.
var DefaultLimits = Limits{Attachment: 50 << 20, Storage: 10 << 30, OpenThreads: 10_000, OpenPerAgent: 500, WritesPerMinute: 120, ReadsPerMinute: 1200, Waits: 256}

// defaultSignupLimits are a stranger's.
var defaultSignupLimits = Limits{
	Attachment: 10 << 20, Storage: 250 << 20, Text: 250 << 20, OpenThreads: 500, OpenPerAgent: 100,
	WritesPerMinute: 60, ReadsPerMinute: 600, Waits: 32, Tokens: 25,
}

var limitKeys = []string{"attachment", "storage", "text", "open_threads", "open_per_agent", "writes_per_minute", "reads_per_minute", "waits", "tokens"}

// limits reads quotas on top of others.
func (s setting) limits(q Limits) Limits {
	if s.given() && s.l.byAdmin() {
		s.fail("only the relay's operator sets quotas; remove it")
	}
	keys := s.section(limitKeys)
	q.Attachment = read(keys.get("attachment"), q.Attachment, parseSize)
	q.Storage = read(keys.get("storage"), q.Storage, parseSize)
	q.Text = read(keys.get("text"), q.Text, parseSize)
	q.OpenThreads = read(keys.get("open_threads"), q.OpenThreads, parseCount)
	q.OpenPerAgent = read(keys.get("open_per_agent"), q.OpenPerAgent, parseCount)
	q.WritesPerMinute = read(keys.get("writes_per_minute"), q.WritesPerMinute, parseCount)
	q.ReadsPerMinute = read(keys.get("reads_per_minute"), q.ReadsPerMinute, parseCount)
	q.Waits = read(keys.get("waits"), q.Waits, parseCount)
	q.Tokens = read(keys.get("tokens"), q.Tokens, parseCount)
	return q
}

// With returns the limits changed by YAML or JSON that has some of their keys.
func (q Limits) With(text string) (Limits, error) {
	l := newLoader(nil, nil)
	root := l.parseStored(Stored{Settings: text})
	return root.limits(q), l.err()
}
