package mess

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"
)

// yaml.v3 builds a whole document before we can count its values, at about 400
// bytes for each sign that may begin one. So the signs are counted first.
const (
	// maxSigns leaves room for a message whose text is a table of single digits.
	maxSigns = 550_000
	// Documents with more than fewSigns share a semaphore of signsAtOnce.
	fewSigns    = 1000
	signsAtOnce = 100_000
)

var parsing = semaphore.NewWeighted(signsAtOnce)

func countSigns(data []byte) (signs int64) {
	for i, c := range data {
		switch c {
		case ',', ':', '?', '[', '{':
			signs++
		case '-':
			// In a word or in base64 it begins nothing.
			if i+1 < len(data) && (data[i+1] <= ' ' || data[i+1] > '~') {
				signs++
			}
		}
	}
	return signs
}

// reserveMemory waits until there is memory to parse data.
func reserveMemory(data []byte) (done func(), err error) {
	signs := countSigns(data)
	switch {
	case signs > maxSigns:
		return nil, refuse(OverLimit, "the text has over %d commas, colons and other signs that may begin values; send the bulk as a file", maxSigns)
	case signs <= fewSigns:
		return func() {}, nil
	}
	share := min(signs, signsAtOnce)
	return func() {
		if share == signsAtOnce {
			runtime.GC() // Free this large document before the next is parsed.
		}
		parsing.Release(share)
	}, parsing.Acquire(context.Background(), share)
}
