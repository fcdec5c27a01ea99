package discordsim

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"messrelay/internal/testing/sim"
)

const (
	maxRequestBytes = 25 << 20
	maxUploadBytes  = 10 << 20
)

var (
	userAgentPattern = regexp.MustCompile(`^DiscordBot \(.+, .+\)`)
	filePartPattern  = regexp.MustCompile(`^files(?:\[(\d+)\])$|^file(\d*)$`)
	idParameter      = regexp.MustCompile(`\{(\w+_id)\}`)
)

// request is a call to the REST API with its body read.
type request struct {
	*http.Request
	route   route
	payload []byte
	files   []filePart
}

type filePart struct {
	index string
	sim.File
}

// response is an answer that is ready to be sent.
type response struct {
	status int
	header http.Header
	body   []byte
	// hold delays it until closed.
	hold <-chan struct{}
}

func rawResponse(status int, contentType string, body []byte) response {
	return response{status: status, header: http.Header{"Content-Type": {contentType}}, body: body}
}

func jsonResponse(status int, body any) response {
	return rawResponse(status, "application/json", encode(body))
}

func (s *Server) serveAPI(rt route) http.HandlerFunc {
	return func(w http.ResponseWriter, raw *http.Request) {
		body, err := io.ReadAll(io.LimitReader(raw.Body, maxRequestBytes+1))
		if err != nil {
			return // the caller hung up
		}
		r := &request{Request: raw, route: rt}
		malformed := r.parse(body)
		var mismatch error
		if malformed == nil && s.spec != nil && !rt.undescribed {
			mismatch = s.spec.check(r)
		}
		answer := s.answer(r, malformed, mismatch)
		if !strings.HasPrefix(raw.URL.Path, "/api/v") && raw.PathValue("webhook_id") != "" {
			answer = inMilliseconds(answer)
		}
		s.send(w, raw, answer)
	}
}

func (s *Server) answer(r *request, malformed *refusal, mismatch error) response {
	defer s.write()()
	if mismatch != nil {
		s.Violate("%s: does not match the OpenAPI description: %v", r.route.pattern, mismatch)
	}
	return s.withFault(s.kindOf(r), func() response {
		if malformed != nil {
			return s.refused(r.route.pattern, malformed)
		}
		if given, known := s.oauth.tokens[r.Header.Get("Authorization")]; known {
			return s.forPerson(r, given)
		}
		if r.route.needsToken() && (s.revoked || r.Header.Get("Authorization") != "Bot "+s.token) {
			return s.refused(r.route.pattern, errUnauthorized)
		}
		return s.withinRateLimit(r, s.run)
	})
}

func (s *Server) run(r *request) response {
	body, err := r.route.handle(r)
	if ready, ok := body.(response); ok {
		return ready
	}
	switch {
	case err != nil:
		return s.refused(r.route.pattern, err)
	case body == nil:
		return response{status: http.StatusNoContent, header: http.Header{}}
	case r.route.created:
		return jsonResponse(http.StatusCreated, body)
	}
	return jsonResponse(http.StatusOK, body)
}

func (s *Server) refused(call string, r *refusal) response {
	if r.violation != "" {
		s.Violate("%s: refused with %d: %s", call, r.Code, r.violation)
	}
	return jsonResponse(r.status, r)
}

// send runs without the lock.
func (s *Server) send(w http.ResponseWriter, r *http.Request, answer response) {
	if answer.hold != nil {
		select {
		case <-answer.hold:
		case <-r.Context().Done():
		case <-s.closing:
		}
	}
	maps.Copy(w.Header(), answer.header)
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body) // a caller that left is no fault of anyone's
}

func (r *request) parse(body []byte) *refusal {
	if !userAgentPattern.MatchString(r.UserAgent()) {
		return errUserAgent.because("the User-Agent %q is not \"DiscordBot (url, version)\"", r.UserAgent())
	}
	for _, match := range idParameter.FindAllStringSubmatch(r.route.pattern, -1) {
		// An operator can mistype an ID, so this is no violation.
		if !isSnowflake(r.PathValue(match[1])) {
			return fieldError(match[1], "is not a snowflake")
		}
	}
	if len(body) > maxRequestBytes {
		return errTooLarge.because("the request is over 25 MiB")
	}
	if len(body) == 0 {
		return nil
	}
	switch kind, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind {
	case "application/json":
		r.payload = body
	case "multipart/form-data":
		if err := r.parseParts(multipart.NewReader(bytes.NewReader(body), params["boundary"])); err != nil {
			return err
		}
	default:
		return errInvalidForm.because("the Content-Type %q is neither JSON nor multipart", kind)
	}
	if !utf8.Valid(r.payload) || !json.Valid(r.payload) {
		return errInvalidJSON.because("the body is not JSON in UTF-8")
	}
	return nil
}

func (r *request) parseParts(parts *multipart.Reader) *refusal {
	r.payload = []byte("{}")
	for {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(part)
		}
		if err != nil {
			return errInvalidForm.because("broken multipart body: %v", err)
		}
		switch match := filePartPattern.FindStringSubmatch(part.FormName()); {
		case part.FormName() == "payload_json":
			r.payload = data
		case match == nil || part.FileName() == "":
			return errInvalidForm.because("the part %q is neither payload_json nor a named files[n]", part.FormName())
		case len(data) > maxUploadBytes:
			return errTooLarge.because("the file %q is over 10 MiB", part.FileName())
		default:
			file := sim.File{Name: part.FileName(), Type: part.Header.Get("Content-Type"), Data: data}
			r.files = append(r.files, filePart{strings.Join(match[1:], ""), file})
		}
	}
}

func (r *request) decode(into any) *refusal { return decode(r.payload, into) }

func decode(payload []byte, into any) *refusal {
	if err := json.Unmarshal(payload, into); err != nil {
		return errInvalidForm.because("%v", err)
	}
	return nil
}
