package api

import (
	"bytes"
	"encoding/json"
	"io"
	"mime"
	"net/http"

	"messrelay/internal/bounded"
	"messrelay/mess"
	"messrelay/relay/ops"
)

// call is an authenticated request.
type call struct {
	*http.Request
	w        http.ResponseWriter
	server   *Server
	exchange ops.Conn
	key      string
}

// serve answers for any operation of the table.
func (c call) serve(op *ops.Operation) error {
	if op == ops.Follow.Operation {
		return c.streamEvents()
	}
	in := op.NewInput()
	if err := c.readInput(op, in); err != nil {
		return err
	}
	out, err := c.exchange.Do(c.Context(), op, in)
	switch content, isFile := out.(*io.ReadCloser); {
	case isFile && err == nil:
		c.sendFile(*content)
		return nil
	case op.Creates:
		return c.created(out, err)
	}
	return c.answer(out, err)
}

// readInput fills in an input by its tags.
func (c call) readInput(op *ops.Operation, in any) error {
	for name, field := range ops.Tagged(in, "path") {
		*field.(*string) = c.PathValue(name)
	}
	parts := ops.PartsOf(in)
	*parts.Key, *parts.Content = c.key, c.Body
	// A file's address may pick up parameters on its way, so only the others are strict.
	_, isFile := op.NewOutput().(*io.ReadCloser)
	if err := readQuery(c.URL.Query(), in, c.Method == http.MethodGet && !isFile); err != nil || c.Method == http.MethodGet {
		return err
	}
	switch body := bodyOf(in).(type) {
	case nil:
		return nil
	case *string:
		text, err := c.body()
		*body = string(text)
		return err
	default:
		return c.decode(body)
	}
}

// sendFile never names the file's own type, so no browser runs what a person sent.
func (c call) sendFile(content io.ReadCloser) {
	defer content.Close()
	c.w.Header().Set("Content-Type", "application/octet-stream")
	if name := c.PathValue("name"); name != "" {
		c.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	}
	if _, err := io.Copy(c.w, content); err != nil {
		c.server.opts.Log.Warn("a download was cut short", "route", c.Pattern, "error", err)
		// Only a broken connection tells the client that this is not the whole file.
		panic(http.ErrAbortHandler)
	}
}

func (c call) body() ([]byte, error) { return bounded.Body(c.w, c.Request) }

// decode reads a JSON body. An empty one changes nothing.
func (c call) decode(into any) error {
	body, err := c.body()
	if err != nil || len(body) == 0 {
		return err
	}
	if err := bounded.CheckJSON(body, maxValues); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(into); err != nil && mess.CodeOf(err) == "" {
		err = mess.Refuse(mess.Invalid, "the body is not the JSON object that this route takes: %v", err)
	}
	return err
}

// object reads a body whose shape is the protocol's to judge.
func (c call) object() (mess.Value, error) {
	body, err := c.body()
	if err != nil {
		return mess.Value{}, err
	}
	documents, err := mess.ParseDocuments(body)
	if err != nil {
		return mess.Value{}, err
	}
	if len(documents) != 1 || documents[0].Value.Shape() != mess.MapShape {
		return mess.Value{}, mess.Refuse(mess.Invalid, "the body must be one JSON object")
	}
	return documents[0].Value, nil
}

func (c call) answer(result any, err error) error {
	if err != nil {
		return err
	}
	return writeJSON(c.w, http.StatusOK, result)
}

func (c call) created(result any, err error) error {
	if err != nil {
		return err
	}
	return writeJSON(c.w, http.StatusCreated, result)
}

func writeJSON(w http.ResponseWriter, status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // A client that has gone needs no answer.
	return nil
}
