package githubsim

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const (
	maxBlob     = 37_500_000
	maxTreeBody = 2_500_000
)

var (
	shaPattern    = regexp.MustCompile(`^[0-9a-f]{40}$`)
	ruleViolation = refuse(http.StatusUnprocessableEntity, "Repository rule violations found\n\nChanges must be made through a pull request.\n\n")
)

func validPath(path string) bool {
	return !slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return name == "" || name == "." || name == ".." || strings.EqualFold(name, ".git") || strings.Contains(name, "\x00")
	})
}

type blobInput struct {
	Content  *string
	Encoding string
}

func (s *Server) createBlob(r request, in blobInput) answer {
	if in.Content == nil {
		return s.invalid(r, `"content" wasn't supplied`)
	}
	data := []byte(*in.Content)
	switch in.Encoding {
	case "", "utf-8":
	case "base64":
		var err error
		if data, err = base64.StdEncoding.DecodeString(*in.Content); err != nil {
			return s.invalid(r, "content is not valid Base64")
		}
	default:
		return s.invalid(r, "encoding must be utf-8 or base64")
	}
	if len(data) > maxBlob {
		return s.invalid(r, "Sorry, your input was too large to process")
	}
	if refusal, blocked := s.scanForSecrets(string(data)); blocked {
		return refusal
	}
	return created(pointer{SHA: s.putBlob(data)})
}

type treeInput struct {
	BaseTree *string `json:"base_tree"`
	Tree     []entryInput
}

type entryInput struct {
	Path, Mode, Type string
	// SHA is raw, because null deletes and absence does not.
	SHA     json.RawMessage
	Content *string
}

func (s *Server) createTree(r request, in treeInput) answer {
	base := ""
	switch {
	case len(r.body) > maxTreeBody:
		return s.invalid(r, "Sorry, your input was too large to process")
	case len(in.Tree) == 0:
		return s.invalid(r, "Invalid tree info")
	case in.BaseTree == nil:
		if len(s.trees[s.commits[s.refs[s.branch]].Tree]) > 0 {
			s.Violate("a tree without base_tree drops every file that it does not list")
		}
	case s.trees[*in.BaseTree] == nil:
		return s.invalid(r, "base_tree is not a valid tree oid")
	default:
		base = *in.BaseTree
	}
	edits := map[string]item{}
	for _, e := range in.Tree {
		// GitHub does not say that it scans these, so a client must be ready for it.
		if e.Content != nil {
			if refusal, blocked := s.scanForSecrets(*e.Content); blocked {
				return refusal
			}
		}
		it, wrong := s.itemOf(e)
		if _, repeated := edits[e.Path]; repeated {
			wrong = "tree.path is listed twice"
		}
		if wrong != "" {
			return s.invalid(r, wrong+": "+e.Path)
		}
		edits[e.Path] = it
	}
	sha, err := s.edit(base, edits)
	if err != nil {
		return s.invalid(r, err.Error())
	}
	return created(s.listing(sha, false))
}

// itemOf returns what an entry puts at its path, or what is wrong with it.
func (s *Server) itemOf(e entryInput) (_ item, wrong string) {
	var sha string
	switch {
	case !validPath(e.Path):
		return item{}, "tree.path contains a malformed path component"
	case typeOfMode[e.Mode] == "":
		return item{}, "Must supply a valid tree.mode"
	case typeOfMode[e.Mode] != e.Type:
		return item{}, "Must supply a valid tree.type"
	case (e.SHA == nil) == (e.Content == nil), e.Content != nil && e.Type != "blob":
		return item{}, "Must supply either tree.sha or tree.content"
	case e.Content != nil:
		return item{e.Mode, s.putBlob([]byte(*e.Content))}, ""
	case string(e.SHA) == "null":
		return item{}, ""
	case json.Unmarshal(e.SHA, &sha) != nil || !shaPattern.MatchString(sha):
		return item{}, "tree.sha must be 40 hexadecimal digits"
	}
	if _, isBlob := s.blobs[sha]; e.Type == "blob" && !isBlob || e.Type == "tree" && s.trees[sha] == nil {
		return item{}, "tree.sha is not a valid " + e.Type
	}
	return item{e.Mode, sha}, ""
}

type commitInput struct {
	Message, Tree string
	Parents       []string
}

func (s *Server) createCommit(r request, in commitInput) answer {
	switch {
	case in.Message == "":
		return s.invalid(r, `"message" wasn't supplied`)
	case s.trees[in.Tree] == nil:
		return s.invalid(r, "Tree SHA does not exist")
	case slices.ContainsFunc(in.Parents, func(sha string) bool { return s.commits[sha].SHA == "" }):
		return s.invalid(r, "Parent SHA does not exist or is not a commit object")
	}
	return created(s.putCommit(Commit{Tree: in.Tree, Message: in.Message, Parents: in.Parents, At: s.opts.Clock.Now()}).body())
}

type refInput struct {
	Ref, SHA string
	Force    bool
}

func (s *Server) createRef(r request, in refInput) answer {
	name, isBranch := strings.CutPrefix(in.Ref, "refs/heads/")
	switch {
	case !isBranch || !validPath(name):
		return s.invalid(r, "Reference name must start with 'refs/' and name a branch")
	case s.commits[in.SHA].SHA == "":
		return s.invalid(r, "Object does not exist")
	case s.refs[name] != "":
		return refuse(http.StatusUnprocessableEntity, "Reference already exists")
	}
	s.moveBranch(name, in.SHA)
	return created(refOf(name, in.SHA))
}

func (s *Server) updateRef(r request, in refInput) answer {
	name := r.PathValue("branch")
	if len(s.rivals) > 0 {
		s.push(s.refs[s.branch], s.rivals[0])
		s.rivals = s.rivals[1:]
	}
	if in.Force {
		s.Violate("a forced update of %s can lose other writers' commits", name)
	}
	switch {
	case s.commits[in.SHA].SHA == "":
		return s.invalid(r, "Object does not exist")
	case s.refs[name] == "":
		return refuse(http.StatusUnprocessableEntity, "Reference does not exist")
	case s.protected && name == s.branch:
		return ruleViolation
	case !in.Force && !s.history(in.SHA)[s.refs[name]]:
		return refuse(http.StatusUnprocessableEntity, "Update is not a fast forward")
	}
	if in.SHA != s.refs[name] {
		if name == s.branch {
			s.counts.Commits++
		}
		s.moveBranch(name, in.SHA)
	}
	return ok(refOf(name, in.SHA))
}

type contentsInput struct {
	Message, SHA, Branch string
	Content              []byte
}

func (s *Server) putContents(r request, in contentsInput) answer {
	path, head := r.PathValue("path"), s.refs[s.branch]
	old := s.find(s.commits[head].Tree, path)
	switch {
	case in.Message == "" || in.Content == nil:
		return s.invalid(r, `"message" and "content" must be supplied`)
	case !validPath(path):
		return s.invalid(r, "path contains a malformed path component")
	case cmp.Or(in.Branch, s.branch) != s.branch:
		return notFound
	case s.protected:
		return ruleViolation
	case old.sha != "" && in.SHA == "":
		return refuse(http.StatusUnprocessableEntity, "Invalid request.\n\n\"sha\" wasn't supplied.")
	case old.sha != in.SHA:
		return refuse(http.StatusConflict, path+" does not match "+in.SHA)
	}
	if refusal, blocked := s.scanForSecrets(string(in.Content)); blocked {
		return refusal
	}
	commit := s.commits[s.push(head, Change{Message: in.Message, Write: map[string]string{path: string(in.Content)}})]
	s.counts.Commits++
	body := struct {
		Content contentBody `json:"content"`
		Commit  commitBody  `json:"commit"`
	}{s.describe(path, s.find(commit.Tree, path)), commit.body()}
	if old.sha == "" {
		return created(body)
	}
	return ok(body)
}
