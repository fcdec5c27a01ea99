package store

// Earlier names, until their last callers have been changed.
type (
	// Term is Lease.
	Term = Lease
	// Rationed is QuotaReader.
	Rationed = QuotaReader
)

// Held is AwaitingApproval.
func (r Record) Held() bool { return r.AwaitingApproval() }
