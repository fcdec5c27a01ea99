package githubsim

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
)

// Call is a kind of request.
type Call string

// The calls.
const (
	GetRepo      Call = "get repo"
	GetBranch    Call = "get branch"
	GetRef       Call = "get ref"
	GetCommit    Call = "get commit"
	GetTree      Call = "get tree"
	GetBlob      Call = "get blob"
	GetContents  Call = "get contents"
	Compare      Call = "compare"
	CreateBlob   Call = "create blob"
	CreateTree   Call = "create tree"
	CreateCommit Call = "create commit"
	CreateRef    Call = "create ref"
	UpdateRef    Call = "update ref"
	PutContents  Call = "put contents"
)

const (
	apiVersion = "2022-11-28"
	docsURL    = "https://docs.github.com/rest"
	// byID is where a renamed repository is found.
	byID = "/repositories/1"
)

// request is a call whose body has been read.
type request struct {
	*http.Request
	body []byte
}

// answer is a response. Its body is sent as it is if it is bytes, and otherwise as JSON.
type answer struct {
	status int
	header http.Header
	body   any
}

type problem struct {
	Message string `json:"message"`
	Docs    string `json:"documentation_url"`
}

var (
	hangUp   = answer{}
	notFound = refuse(http.StatusNotFound, "Not Found")
)

func ok(body any) answer      { return answer{status: http.StatusOK, body: body} }
func created(body any) answer { return answer{status: http.StatusCreated, body: body} }

func refuse(status int, message string) answer {
	return answer{status: status, body: problem{message, docsURL}}
}

func (a answer) with(key, value string) answer {
	header := http.Header{}
	maps.Copy(header, a.header)
	header.Set(key, value)
	a.header = header
	return a
}

// reject refuses a request that no correct client sends.
func (s *Server) reject(r request, status int, message string) answer {
	s.Violate("%s %s: %s", r.Method, r.URL.Path, message)
	return refuse(status, message)
}

func (s *Server) invalid(r request, message string) answer {
	return s.reject(r, http.StatusUnprocessableEntity, message)
}

// withBody decodes a handler's JSON.
func withBody[T any](s *Server, handle func(request, T) answer) func(request) answer {
	return func(r request) answer {
		if !json.Valid(r.body) {
			return s.reject(r, http.StatusBadRequest, "Problems parsing JSON")
		}
		var in T
		if err := json.Unmarshal(r.body, &in); err != nil {
			return s.invalid(r, "Invalid request: "+err.Error())
		}
		return handle(r, in)
	}
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	route := func(call Call, method, path string, handle func(request) answer) {
		mux.Handle(method+" /repos/{owner}/{name}"+path, s.endpoint(call, handle))
		mux.Handle(method+" "+byID+path, s.endpoint(call, handle))
	}
	route(GetRepo, http.MethodGet, "", s.getRepo)
	route(GetBranch, http.MethodGet, "/branches/{branch...}", s.getBranch)
	route(GetRef, http.MethodGet, "/git/ref/heads/{branch...}", s.getRef)
	route(GetCommit, http.MethodGet, "/git/commits/{sha}", s.getCommit)
	route(GetTree, http.MethodGet, "/git/trees/{sha}", s.getTree)
	route(GetBlob, http.MethodGet, "/git/blobs/{sha}", s.getBlob)
	route(GetContents, http.MethodGet, "/contents/{path...}", s.getContents)
	route(Compare, http.MethodGet, "/compare/{range}", s.compare)
	route(CreateBlob, http.MethodPost, "/git/blobs", withBody(s, s.createBlob))
	route(CreateTree, http.MethodPost, "/git/trees", withBody(s, s.createTree))
	route(CreateCommit, http.MethodPost, "/git/commits", withBody(s, s.createCommit))
	route(CreateRef, http.MethodPost, "/git/refs", withBody(s, s.createRef))
	route(UpdateRef, http.MethodPatch, "/git/refs/heads/{branch...}", withBody(s, s.updateRef))
	route(PutContents, http.MethodPut, "/contents/{path...}", withBody(s, s.putContents))
	mux.Handle("/", s.endpoint("unknown", func(r request) answer { return s.reject(r, http.StatusNotFound, "Not Found") }))
	return mux
}

func (s *Server) endpoint(call Call, handle func(request) answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		a := s.serve(call, request{r, body}, handle)
		if a.status == hangUp.status {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), a.header)
		w.WriteHeader(a.status)
		data, _ := a.body.([]byte)
		_, _ = w.Write(data)
	}
}

func (s *Server) serve(call Call, r request, handle func(request) answer) answer {
	s.mu.Lock()
	defer s.unlock()
	if s.offline {
		return hangUp
	}
	s.counts.Total++
	s.counts.ByKind[call]++
	work := func() answer { return s.admit(r, handle) }
	fault := s.takeFault(call)
	if fault == nil {
		return s.finish(r, work())
	}
	if fault.Effect == Stall {
		s.unlock()
		select {
		case <-fault.Until:
		case <-s.life.Done():
		}
		s.mu.Lock()
	}
	return s.finish(r, s.spoil(fault, r.Request, work))
}

// admit makes the checks that all calls share.
func (s *Server) admit(r request, handle func(request) answer) answer {
	write, name := r.Method != http.MethodGet, r.PathValue("owner")+"/"+r.PathValue("name")
	named := r.PathValue("owner") != ""
	auth, version := r.Header.Get("Authorization"), r.Header.Get("X-GitHub-Api-Version")
	switch {
	case r.UserAgent() == "":
		return s.reject(r, http.StatusForbidden, "Please make sure your request has a User-Agent header")
	case version != "" && version != apiVersion:
		return s.reject(r, http.StatusBadRequest, "Unsupported API version")
	case auth == "" && (write || !s.opts.Public):
		return notFound
	case auth != "" && (s.access == Revoked || auth != "Bearer "+s.token && auth != "token "+s.token):
		return refuse(http.StatusUnauthorized, "Bad credentials")
	}
	if refusal, over := s.overLimit(write); over {
		return refusal
	}
	s.quota.used++
	switch {
	case s.access == NoAccess, named && !strings.EqualFold(name, s.opts.Repo):
		return notFound
	case named && s.renamed:
		status := http.StatusMovedPermanently
		if write {
			status = http.StatusTemporaryRedirect
		}
		return refuse(status, "Moved Permanently").with("Location", "http://"+r.Host+byID+strings.TrimPrefix(r.URL.RequestURI(), "/repos/"+name))
	case write && s.access == ReadOnly:
		return refuse(http.StatusForbidden, "Resource not accessible by personal access token")
	case len(s.refs) == 0 && strings.Contains(r.Pattern, "/git/"):
		return refuse(http.StatusConflict, "Git Repository is empty.")
	}
	return handle(r)
}

// finish encodes an answer, and gives it the headers that all have.
func (s *Server) finish(r request, a answer) answer {
	data, raw := a.body.([]byte)
	if !raw {
		data, _ = json.Marshal(a.body) // all bodies are plain data
		a = a.with("Content-Type", "application/json; charset=utf-8")
	}
	a.body = data
	if r.Method == http.MethodGet && a.status == http.StatusOK {
		etag := `W/"` + hash("etag", data) + `"`
		a = a.with("ETag", etag).with("Cache-Control", "private, max-age=60")
		if r.Header.Get("If-None-Match") == etag {
			a.status, a.body = http.StatusNotModified, nil
			s.counts.NotModified++
			s.quota.used--
		}
	}
	if a.header.Get("X-RateLimit-Remaining") == "" {
		a = a.with("X-RateLimit-Remaining", strconv.Itoa(s.opts.CallsPerHour-s.quota.used)).
			with("X-RateLimit-Reset", strconv.FormatInt(s.quota.reset.Unix(), 10))
	}
	return a.with("X-RateLimit-Limit", strconv.Itoa(s.opts.CallsPerHour)).with("Date", s.opts.Clock.Now().UTC().Format(http.TimeFormat))
}
