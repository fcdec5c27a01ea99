package mess

import "slices"

// The limits of a submission.
const (
	// MaxBytes is the most that one submission may have, media included.
	MaxBytes = 16 << 20
	// MaxTextBytes is the most that it may have without its media.
	MaxTextBytes = 1 << 20
	// MaxFiles is the most attachments that one message may bring.
	MaxFiles    = 10
	maxRequests = 100
	maxDepth    = 32
	maxValues   = 20_000
	// maxOptions is what one menu can hold on every platform.
	maxOptions = 25
)

// The limits of a thread, and of each of its files.
const (
	// MaxMessages is the most that a thread holds, but for the one that ends it.
	MaxMessages = 2000
	// maxThreadBytes bounds the memory that reading a thread takes.
	maxThreadBytes = 8 << 20
	maxPartText    = 8 << 20
	maxPartValues  = 250_000
)

var (
	errTooManyBytes = refuse(OverLimit, "the message is over the limit of 16 MiB; send smaller files")
	errTooMuchText  = refuse(OverLimit, "the message's text is over the limit of 1 MiB; shorten it, or send the bulk as a file")
)

// checkSize measures what would be stored. That can be far more than was sent:
// an item counts for each thread that gets it, and base64 that is no file is text.
func (s Submission) checkSize() error {
	messages := slices.Clone(s.Requests)
	for _, u := range s.Updates {
		messages = append(messages, u.Items)
	}
	// Tidying adds a few values to each item.
	values, text, media := 4*maxValues, MaxTextBytes, MaxBytes
	for _, items := range messages {
		items, _ = ReplaceInline(items, func(file Inline) (Value, error) { // It fails only if this does.
			media -= len(file.uri)
			return Text(file.Name), nil
		})
		count, bytes := new(ItemList(items)).size()
		values, text = values-count, text-bytes
		switch {
		case media < 0:
			return errTooManyBytes
		case text < 0:
			return errTooMuchText
		case values < 0:
			return tooManyValues(maxValues)
		}
	}
	return nil
}

// checkLimits refuses one more message for a thread that is full.
func (t Thread) checkLimits() error {
	const bytesPerValue = 32
	const fix = "finish or cancel it, and start a new request"
	if len(t.Messages) >= MaxMessages {
		return refuse(OverLimit, "%s already has %d messages; %s", t.Ref, MaxMessages, fix)
	}
	size := 0
	for i := range t.Messages {
		for j := range t.Messages[i].Items {
			values, bytes := t.Messages[i].Items[j].Body.size()
			size += bytes + bytesPerValue*values
		}
	}
	if size >= maxThreadBytes {
		return refuse(OverLimit, "%s already has %d MiB of text; %s", t.Ref, maxThreadBytes>>20, fix)
	}
	return nil
}

// size counts the values in v, and the bytes of their text. It runs over a whole
// thread for each new message, so it copies nothing.
func (v *Value) size() (values, bytes int) {
	values, bytes = 1, len(v.text)
	for i := range v.items {
		n, b := v.items[i].size()
		values, bytes = values+n, bytes+b
	}
	for i := range v.fields {
		n, b := v.fields[i].Value.size()
		values, bytes = values+n, bytes+len(v.fields[i].Key)+b
	}
	return values, bytes
}
