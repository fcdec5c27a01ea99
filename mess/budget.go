package mess

// budget limits the depth and size of the documents in one text. A YAML alias counts each time it is used.
type budget struct {
	maxDepth, maxValues, maxAliasedBytes int
	values, aliasedBytes                 int
}

func newBudget() *budget {
	return &budget{maxDepth: maxDepth, maxValues: maxValues, maxAliasedBytes: MaxTextBytes}
}

// newPartBudget is for a thread file, which holds many messages, each a few levels down.
func newPartBudget(size int) *budget {
	return &budget{maxDepth: maxDepth + 8, maxValues: min(maxValues+size, maxPartValues), maxAliasedBytes: MaxTextBytes + size}
}

// spend takes one value.
func (b *budget) spend(depth int) error {
	if b.values++; depth > b.maxDepth {
		return tooDeep(b.maxDepth)
	}
	return b.affords(0)
}

// affords checks the size of a collection before memory is allocated for it.
func (b *budget) affords(values int) error {
	if b.values+values > b.maxValues {
		return tooManyValues(b.maxValues)
	}
	return nil
}

func (b *budget) spendAlias(v Value, line int) error {
	_, bytes := v.size()
	if b.aliasedBytes += bytes; b.aliasedBytes > b.maxAliasedBytes {
		return refuse(OverLimit, "line %d: aliases repeat more than 1 MiB of text; say each thing once", line)
	}
	return nil
}

func tooDeep(limit int) error {
	return refuse(OverLimit, "the text is nested more than %d levels deep; flatten it", limit)
}

func tooManyValues(limit int) error {
	return refuse(OverLimit, "the text has more than %d values once its aliases are expanded; send less at once", limit)
}
