package githubsim

import (
	"encoding/base64"
	"path"
	"strings"
)

const (
	maxListingBytes = 7 << 20
	// listedOverhead is about what an entry of a listing takes besides its path.
	listedOverhead   = 230
	maxContentsFile  = 1 << 20
	maxContentsNames = 1000
)

type pointer struct {
	SHA  string `json:"sha"`
	Type string `json:"type,omitempty"`
}

type refBody struct {
	Ref    string  `json:"ref"`
	Object pointer `json:"object"`
}

type commitBody struct {
	SHA     string    `json:"sha"`
	Message string    `json:"message"`
	Tree    pointer   `json:"tree"`
	Parents []pointer `json:"parents"`
}

type treeBody struct {
	SHA       string   `json:"sha"`
	Tree      []listed `json:"tree"`
	Truncated bool     `json:"truncated"`
}

type listed struct {
	Path string `json:"path"`
	Mode string `json:"mode"`
	Type string `json:"type"`
	SHA  string `json:"sha"`
	Size *int   `json:"size,omitempty"`
}

// contentBody is a blob, or a file or directory of the Contents API.
type contentBody struct {
	Type     string `json:"type,omitempty"`
	Name     string `json:"name,omitempty"`
	Path     string `json:"path,omitempty"`
	SHA      string `json:"sha"`
	Size     int    `json:"size"`
	Encoding string `json:"encoding,omitempty"`
	Content  string `json:"content"`
}

func refOf(branch, sha string) refBody {
	return refBody{"refs/heads/" + branch, pointer{sha, "commit"}}
}

func (c Commit) body() commitBody {
	body := commitBody{c.SHA, c.Message, pointer{SHA: c.Tree}, []pointer{}}
	for _, parent := range c.Parents {
		body.Parents = append(body.Parents, pointer{SHA: parent})
	}
	return body
}

// getRepo gives the owner's permissions, whatever the token's are.
func (s *Server) getRepo(request) answer {
	return ok(struct {
		FullName      string          `json:"full_name"`
		DefaultBranch string          `json:"default_branch"`
		Private       bool            `json:"private"`
		Permissions   map[string]bool `json:"permissions"`
	}{s.opts.Repo, s.branch, !s.opts.Public, map[string]bool{"admin": true, "pull": true, "push": true}})
}

func (s *Server) getBranch(r request) answer {
	name := r.PathValue("branch")
	if s.refs[name] == "" {
		return notFound
	}
	return ok(struct {
		Name      string  `json:"name"`
		Commit    pointer `json:"commit"`
		Protected bool    `json:"protected"`
	}{name, pointer{SHA: s.refs[name]}, s.protected && name == s.branch})
}

func (s *Server) getRef(r request) answer {
	name := r.PathValue("branch")
	sha := s.refs[name]
	if sha == "" {
		return notFound
	}
	if name == s.branch && s.staleReads > 0 {
		s.staleReads--
		sha = s.staleHead
	}
	return ok(refOf(name, sha))
}

func (s *Server) getCommit(r request) answer {
	if c, found := s.commits[r.PathValue("sha")]; found {
		return ok(c.body())
	}
	return notFound
}

func (s *Server) getTree(r request) answer {
	sha := r.PathValue("sha")
	if c, isCommit := s.commits[sha]; isCommit {
		sha = c.Tree
	}
	if len(s.trees[sha]) == 0 {
		return notFound
	}
	return ok(s.listing(sha, r.URL.Query().Has("recursive")))
}

func (s *Server) listing(sha string, recursive bool) treeBody {
	body, size := treeBody{SHA: sha}, 0
	s.walk(sha, "", recursive, func(path string, it item) {
		if size += len(path) + listedOverhead; size > maxListingBytes || len(body.Tree) == s.opts.MaxTreeEntries {
			body.Truncated = true
			return
		}
		entry := listed{Path: path, Mode: it.mode, Type: typeOfMode[it.mode], SHA: it.sha}
		if entry.Type == "blob" {
			entry.Size = new(len(s.blobs[it.sha]))
		}
		body.Tree = append(body.Tree, entry)
	})
	return body
}

func wantsRaw(r request) bool { return strings.Contains(r.Header.Get("Accept"), ".raw") }

func (s *Server) getBlob(r request) answer {
	data, found := s.blobs[r.PathValue("sha")]
	switch {
	case !found:
		return notFound
	case wantsRaw(r):
		return ok(data)
	}
	return ok(contentBody{SHA: r.PathValue("sha"), Size: len(data), Encoding: "base64", Content: base64.StdEncoding.EncodeToString(data)})
}

func (s *Server) describe(p string, it item) contentBody {
	body := contentBody{Type: "file", Name: path.Base(p), Path: p, SHA: it.sha, Size: len(s.blobs[it.sha])}
	switch it.mode {
	case modeDir:
		body.Type = "dir"
	case modeLink:
		body.Type = "symlink"
	}
	return body
}

func (s *Server) getContents(r request) answer {
	p := r.PathValue("path")
	it := s.find(s.commits[s.refs[s.branch]].Tree, p)
	switch {
	case it == item{}:
		return notFound
	case it.mode == modeDir:
		var children []contentBody
		s.walk(it.sha, p+"/", false, func(p string, it item) { children = append(children, s.describe(p, it)) })
		return ok(children[:min(len(children), maxContentsNames)])
	case wantsRaw(r):
		return ok(s.blobs[it.sha])
	}
	body := s.describe(p, it)
	if body.Encoding = "none"; body.Size <= maxContentsFile {
		body.Encoding, body.Content = "base64", base64.StdEncoding.EncodeToString(s.blobs[it.sha])
	}
	return ok(body)
}

// compare says how two commits are related. It lists neither commits nor files.
func (s *Server) compare(r request) answer {
	base, head, _ := strings.Cut(r.PathValue("range"), "...")
	ofBase, ofHead := s.history(base), s.history(head)
	var body struct {
		Status   string `json:"status"`
		AheadBy  int    `json:"ahead_by"`
		BehindBy int    `json:"behind_by"`
	}
	shared := 0
	for sha := range ofBase {
		if ofHead[sha] {
			shared++
		}
	}
	body.AheadBy, body.BehindBy = len(ofHead)-shared, len(ofBase)-shared
	switch {
	case shared == 0 || s.commits[base].SHA == "":
		return notFound
	case base == head:
		body.Status = "identical"
	case body.BehindBy == 0:
		body.Status = "ahead"
	case body.AheadBy == 0:
		body.Status = "behind"
	default:
		body.Status = "diverged"
	}
	return ok(body)
}
