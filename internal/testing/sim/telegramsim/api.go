package telegramsim

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"messrelay/internal/testing/sim"
)

// refusal is an answer that is not ok.
type refusal struct {
	OK          bool   `json:"ok"`
	Code        int    `json:"error_code"`
	Description string `json:"description"`
	Parameters  Fields `json:"parameters,omitempty"`
	// malformed is set where no careful client would have asked.
	malformed bool
}

func refuse(code int, why string) *refusal {
	return &refusal{Code: code, Description: http.StatusText(code) + ": " + why}
}

func malformed(format string, args ...any) *refusal {
	no := refuse(http.StatusBadRequest, fmt.Sprintf(format, args...))
	no.malformed = true
	return no
}

func tooMany(seconds int) *refusal {
	no := refuse(http.StatusTooManyRequests, fmt.Sprint("retry after ", seconds))
	no.Parameters = Fields{"retry_after": seconds}
	return no
}

// request holds a call's parameters as a form would: objects are JSON.
type request struct {
	ctx     context.Context
	values  map[string]string
	uploads map[string]sim.File
}

func (r request) number(name string) int64 { return number(r.values[name]) }

func (r request) decode(name string, into any) *refusal {
	if r.values[name] == "" {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(r.values[name]))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return malformed("can't parse %s: %v", name, err)
	}
	return nil
}

type method struct {
	fields string
	call   sim.Call
	// do is called with the lock held.
	do func(*Server, request) (any, *refusal)
}

const sendFields = "chat_id message_thread_id reply_parameters reply_markup disable_notification "

var methods = map[string]method{
	"getMe":               {"", "", func(s *Server, _ request) (any, *refusal) { return s.bot, nil }},
	"deleteWebhook":       {"drop_pending_updates", "", (*Server).deleteWebhook},
	"getUpdates":          {"offset limit timeout allowed_updates", "", (*Server).getUpdates},
	"getWebhookInfo":      {"", "", (*Server).getWebhookInfo},
	"deleteMessage":       {"chat_id message_id", "", (*Server).deleteMessage},
	"getChat":             {"chat_id", "", (*Server).getChat},
	"getChatMember":       {"chat_id user_id", "", (*Server).getChatMember},
	"sendChatAction":      {"chat_id action", "", (*Server).sendChatAction},
	"getFile":             {"file_id", "", (*Server).getFile},
	"sendMessage":         {sendFields + "text entities link_preview_options", sim.PostCard, (*Server).sendMessage},
	"sendDocument":        {sendFields + "document thumbnail caption caption_entities", sim.PostCard, (*Server).sendDocument},
	"sendPhoto":           {sendFields + "photo caption caption_entities", sim.PostCard, (*Server).sendPhoto},
	"editMessageText":     {"chat_id message_id text entities link_preview_options reply_markup", sim.EditCard, (*Server).editMessageText},
	"setMessageReaction":  {"chat_id message_id reaction", sim.React, (*Server).setMessageReaction},
	"answerCallbackQuery": {"callback_query_id text show_alert", "", (*Server).answerCallbackQuery},
}

// ServeHTTP answers calls and downloads.
func (s *Server) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	path, isFile := strings.CutPrefix(req.URL.Path, "/file")
	name, signedIn := strings.CutPrefix(path, "/bot"+s.Token()+"/")
	m, known := methods[name]
	switch {
	case !signedIn:
		answer(w, nil, &refusal{Code: http.StatusUnauthorized, Description: "Unauthorized"})
	case isFile:
		s.perform(w, req, sim.Download, func() func() { return s.download(w, name) })
	case !known:
		s.Violate("unknown method %s", name)
		answer(w, nil, refuse(http.StatusNotFound, "method not found"))
	default:
		r, err := parse(req)
		if err != nil { // The client has gone.
			return
		}
		if m.call == sim.PostCard && r.values["reply_parameters"] != "" {
			m.call = sim.PostReply
		}
		s.perform(w, req, m.call, func() func() {
			result, no := s.invoke(m, r)
			if no != nil && no.malformed {
				s.Violate("%s: %s", name, no.Description)
			}
			encoded := encode(result)
			return func() { answer(w, encoded, no) }
		})
	}
}

func (s *Server) invoke(m method, r request) (any, *refusal) {
	for field, value := range r.values {
		if !slices.Contains(strings.Fields(m.fields), field) && field != "_empty" {
			return nil, malformed("unknown field %s", field)
		}
		if !utf8.ValidString(value) {
			return nil, malformed("strings must be encoded in UTF-8")
		}
	}
	return m.do(s, r)
}

func parse(req *http.Request) (request, error) {
	r := request{req.Context(), map[string]string{}, map[string]sim.File{}}
	parts, err := req.MultipartReader()
	if err != nil {
		var fields map[string]json.RawMessage
		err := json.NewDecoder(req.Body).Decode(&fields)
		for name, raw := range fields {
			value := string(raw)
			_ = json.Unmarshal(raw, &value) // All but a string stays JSON.
			r.values[name] = value
		}
		return r, err
	}
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped one is a body that broke off.
			// Until the body has been read, the server does not notice a client that leaves.
			_, err = io.Copy(io.Discard, req.Body)
			return r, err
		} else if err != nil {
			return r, err
		}
		data, err := io.ReadAll(part)
		if err != nil {
			return r, err
		}
		if part.FileName() != "" {
			r.uploads["attach://"+part.FormName()] = sim.File{Name: part.FileName(), Data: data}
		} else {
			r.values[part.FormName()] = string(data)
		}
	}
}

func encode(value any) json.RawMessage {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func answer(w http.ResponseWriter, result json.RawMessage, no *refusal) {
	w.Header().Set("Content-Type", "application/json")
	body := encode(Fields{"ok": true, "result": result})
	if no != nil {
		w.WriteHeader(no.Code)
		body = encode(no)
	}
	_, _ = w.Write(body)
}
