package mess

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DecodeOptions give DecodeThread what lies outside a thread's parts. All may be zero.
type DecodeOptions struct {
	// Beside describes, by its bytes, a file in the thread's directory. It is
	// only asked for plain names, each once.
	Beside func(name string) (Attachment, bool)
	// Now dates messages that were typed without a time.
	Now time.Time
	// Zone is that of times which name none; by default UTC.
	Zone *time.Location
}

// Decoded is a thread as its files give it.
type Decoded struct {
	Thread Thread
	// Inline holds the bytes of the attachments that stood in the text, for the caller to keep.
	Inline []InlineFile
	// Missing names the files that are spoken of, but whose bytes are absent or damaged.
	Missing []string
	Cards   []Card
}

// InlineFile is an attachment with its bytes.
type InlineFile struct {
	Attachment
	Data []byte
}

var (
	envelopeKeys = []string{
		"ref", "client_id", "requestor", "executor", "status", "created", "updated", "expires", "intent", "priority", "history", ownKey,
	}
	messageKeys = []string{"from", "received", "channel", "re", "mess", ownKey}
	messageID   = regexp.MustCompile(`^[a-z]+-\d{1,9}(?:-[a-z0-9-]+)?$`)
)

// DecodeThread reads the parts of a thread in MESSE-AF 1 or 2, given in any
// order. The envelope's status and executor stand, whatever the messages say;
// see Thread.WithTypedStatus. An error names the part and the line.
func DecodeThread(parts []ThreadFile, o DecodeOptions) (Decoded, error) {
	documents, err := readDocuments(parts, cmp.Or(o.Zone, time.UTC))
	if err != nil {
		return Decoded{}, err
	}
	head := fileDocument{part: documents[0].part, Document: Document{Map(), 1}, zone: documents[0].zone}
	if first := respell(documents[0].Value, "mess", "request"); first.index("mess") < 0 && first.index("request") < 0 && first.Shape() != ListShape {
		head, documents = documents[0], documents[1:]
	}
	head.Value = respell(head.Value, envelopeKeys...)
	t, err := head.envelope()
	if err != nil {
		return Decoded{}, err
	}

	files := newFileReader(o.Beside, head.Value.Get(ownKey).Get("attachments"))
	var untimed []Message
	add := func(m Message, own Value) {
		typed := m.Received.IsZero()
		if m = t.typed(files.note(m, own), o.Now); typed {
			untimed = append(untimed, m)
		}
		t.Messages = append(t.Messages, m)
	}
	for _, d := range documents {
		if d.text("from") != t.Requestor {
			d.Value = d.Value.MapText(restoreTags)
		}
		m, err := d.message()
		if err != nil {
			return Decoded{}, err
		}
		if len(t.Messages) == 0 && m.Received.IsZero() {
			m.Received = t.Created
		}
		m, added := m.withoutAdditions()
		add(m, d.Value.Get(ownKey))
		if len(added) > 0 {
			add(Message{Items: added}, Value{})
		}
	}
	if len(t.Messages) == 0 && t.Intent != "" {
		request := Item{RequestKind, Map().WithText("intent", t.Intent).WithText("priority", string(t.Priority))}
		t.Messages = []Message{t.typed(files.note(Message{Received: t.Created, Items: []Item{request}}, Value{}), o.Now)}
	}
	if len(t.Messages) == 0 || t.Intent == "" && t.Request().Intent == "" {
		return Decoded{}, head.fail("", "there is no request in this file; a thread starts with an envelope, a line of ---, and a message with a request")
	}
	decoded := files.resolve(t)
	decoded.Cards = readCards(head.Value.Get(ownKey).Get("cards"))
	if decoded.Thread, err = head.complete(decoded.Thread.numbered(), untimed); err != nil {
		return Decoded{}, err
	}
	return decoded, nil
}

// fileDocument is a document that knows where it stands.
type fileDocument struct {
	Document
	part ThreadFile
	zone *time.Location
}

func readDocuments(parts []ThreadFile, zone *time.Location) ([]fileDocument, error) {
	var all []fileDocument
	name := "the thread"
	for _, part := range sortedParts(parts) {
		// Parsing takes a hundred times the memory of the text.
		if len(part.Data) > maxPartText && len(part.Data)-inlineMediaBytes(string(part.Data)) > maxPartText {
			return nil, refuse(OverLimit, "%s: line 1: it has over %d MiB of text beside its attachments; split it into parts, as 000-REF%s and 001-REF%[3]s", part.Name, maxPartText>>20, partExtension)
		}
		documents, err := parseDocuments(part.Data, newPartBudget(len(part.Data)))
		if name = part.Name; err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, d := range documents {
			all = append(all, fileDocument{d, part, zone})
		}
	}
	if len(all) == 0 {
		return nil, refuse(Invalid, "%s: line 1: the file is empty; restore it or delete it", name)
	}
	return all, nil
}

// fail points at the line of one of the document's keys, or else at its first.
func (d fileDocument) fail(key, format string, args ...any) error {
	line, n := d.Line, 0
	for text := range bytes.Lines(d.part.Data) {
		if n++; key != "" && n >= d.Line && bytes.HasPrefix(bytes.ToLower(text), []byte(key+":")) {
			line = n
			break
		}
	}
	return refuse(Invalid, "%s: line %d: %s", d.part.Name, line, fmt.Sprintf(format, args...))
}

func (d fileDocument) text(key string) string { return d.Value.Get(key).Scalar() }

// time gives zero for a key that is absent.
func (d fileDocument) time(key string) (time.Time, error) {
	given := strings.TrimSpace(d.Value.Get(key).String())
	if given == "" {
		return time.Time{}, nil
	}
	t, err := ParseTime(given, d.zone)
	if err != nil {
		return t, d.fail(key, "%s: %v", key, err)
	}
	return t, nil
}

func (v Value) whole() int64 {
	n, _ := strconv.ParseInt(v.text, 10, 64) // What is no number counts as none.
	return n
}

// extra returns the fields beside those that we know, or null.
func (v Value) extra(known []string) Value {
	if rest := v.Without(known...); len(rest.Fields()) > 0 {
		return rest
	}
	return Value{}
}

func (d fileDocument) envelope() (t Thread, err error) {
	t.Ref = Ref(strings.TrimSpace(d.text("ref")))
	if named := threadFileName.FindStringSubmatch(d.part.Name); t.Ref == "" && named != nil {
		t.Ref = Ref(named[2])
	}
	if !safeRef.MatchString(string(t.Ref)) {
		return t, d.fail("ref", "the envelope needs a ref of letters, digits and dashes, like 2026-03-14-001")
	}
	t.ClientID, t.Requestor, t.Executor.ID, t.Intent = d.text("client_id"), d.text("requestor"), d.text("executor"), d.text("intent")
	if d.text("priority") != "" {
		t.Priority, _ = ParsePriority(d.text("priority")) // Another tool's own counts as normal.
	}
	if t.Created, err = d.time("created"); err != nil {
		return t, err
	}
	// These only sum up the messages, so a bad one is no reason to refuse the thread.
	t.Updated, _ = d.time("updated")
	t.Expires, _ = d.time("expires")
	for _, v := range d.Value.Get("history").Items() {
		v = respell(v, "action", "at", "by", "ref", "note")
		at, _ := ParseTime(v.Get("at").Scalar(), d.zone)
		t.History = append(t.History, Event{v.Get("action").String(), at, v.Get("by").String(), v.Get("ref").String(), v.Get("note").String()})
	}
	own := d.Value.Get(ownKey)
	t.Origin = own.Get("origin").Scalar()
	t.Confirmed, _ = own.Get("confirmed").Truth()
	t.Extra = d.Value.extra(envelopeKeys)
	return t, nil
}

func (d fileDocument) message() (m Message, err error) {
	list := d.Value
	if d.Value.Shape() == MapShape {
		d.Value = respell(d.Value, messageKeys...)
		if list, m.Extra = d.Value.Get("mess"), d.Value.extra(messageKeys); d.Value.index("mess") < 0 {
			list, m.Extra = m.Extra, Value{}
		}
	}
	if m.Items = readItems(list); len(m.Items) == 0 && list.Shape() != ListShape {
		return m, d.fail("", "this message says nothing; give it a MESS list, such as MESS: [response: It is closed], or remove it")
	}
	own := d.Value.Get(ownKey)
	m.From = Actor{d.text("from"), own.Get("name").Scalar()}
	m.Channel, m.Re = d.text("channel"), d.Value.Get("re").String()
	if id := own.Get("id").Scalar(); messageID.MatchString(id) {
		m.ID = id
	}
	m.Overruled, _ = own.Get("overruled").Truth()
	m.TypedAfter, _ = ParseTime(own.Get("typed_after").Scalar(), time.UTC) // Mostly absent.
	m.Received, err = d.time("received")
	return readTermKeys(own, m), err
}

// numbered gives an ID to each message that has none, or that was pasted with another's.
func (t Thread) numbered() Thread {
	taken := map[string]bool{"": true}
	state := Thread{Envelope: t.atStart(), Messages: t.Messages}
	for i, m := range t.Messages {
		if taken[m.ID] {
			if t.Messages[i].ID = ""; i > 0 {
				t.Messages[i].ID = state.nextMessageID(m)
			}
		}
		taken[t.Messages[i].ID] = true
		state.Envelope, _ = state.step(m)
	}
	return t
}

// complete fills in from the messages what the envelope leaves out.
func (d fileDocument) complete(t Thread, untimed []Message) (Thread, error) {
	first, request := t.Messages[0], t.Request()
	t.Requestor, t.ClientID = cmp.Or(t.Requestor, first.From.ID), cmp.Or(t.ClientID, request.ID)
	t.Intent, t.Priority = cmp.Or(t.Intent, request.Intent), cmp.Or(t.Priority, request.Priority, Normal)
	neededBy, _ := ParseTime(t.Extra.Get("needed_by").Scalar(), d.zone) // Mostly absent.
	t.Created, t.Expires = cmp.Or(t.Created, first.Received), cmp.Or(t.Expires, request.Deadline, neededBy)

	replayed, history := t.replay()
	t.Updated, t.Confirmed = replayed.Updated, t.Confirmed || replayed.Confirmed
	if len(t.History) == 0 {
		t.History = history
	}
	if t.Executor.ID == replayed.Executor.ID {
		t.Executor = replayed.Executor
	} else if t.Executor.ID != "" {
		t.Executor = t.actor(t.Executor.ID)
	}

	code := d.Value.Get("status").String()
	status, err := ParseStatus(code)
	if err != nil {
		// An unknown code that a message also has is another tool's own. Any other is a typo.
		if strings.TrimSpace(code) != "" && !slices.ContainsFunc(t.Messages, func(m Message) bool {
			body, _ := m.Find(StatusKind)
			return body.Get("code").Scalar() == code
		}) {
			return t, d.fail("status", "%v", err)
		}
		t.Status, t.Executor = replayed.Status, cmp.Or(t.Executor, replayed.Executor)
		return t, nil
	}
	// The envelope does not yet reflect messages that someone typed in without a time.
	t.Status = status
	for _, m := range untimed {
		var events []Event
		t.Envelope, events = t.step(m)
		t.History = append(t.History, events...)
	}
	return t, nil
}
