package api

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"messrelay/internal/bounded"
	"messrelay/mess"
	"messrelay/relay"
)

// call is an authenticated request.
type call struct {
	*http.Request
	w        http.ResponseWriter
	server   *Server
	caller   relay.Caller
	exchange relay.Exchange
	key      string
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
	if err := decoder.Decode(into); err != nil {
		return mess.Refuse(mess.Invalid, "the body is not the JSON object that this route takes: %v", err)
	}
	return nil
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

// answerBody answers with what an operation makes of the JSON body, read on top of body.
func answerBody[Body, Result any](c call, body Body, operation func(context.Context, Body) (Result, error)) error {
	if err := c.decode(&body); err != nil {
		return err
	}
	return c.answer(operation(c.Context(), body))
}

// session has what an Exchange lacks.
func (c call) session() *relay.Session { return c.server.opts.Relay.As(c.caller) }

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
