package githubsim

// Change is a commit by another writer, who is never refused.
type Change struct {
	Message string
	// Write holds the bytes of files by path, and Link the targets of symbolic links.
	Write, Link map[string]string
	// Delete names files or whole directories.
	Delete []string
}

// Commit adds a rival's commit to the default branch, and returns its SHA.
func (s *Server) Commit(c Change) string {
	s.mu.Lock()
	defer s.unlock()
	return s.push(s.refs[s.branch], c)
}

// ForcePush moves the default branch to a commit, or with changes to new commits
// on top of it. An empty onto starts an unrelated history.
func (s *Server) ForcePush(onto string, changes ...Change) {
	s.mu.Lock()
	defer s.unlock()
	if len(changes) == 0 {
		s.moveBranch(s.branch, onto)
	}
	for _, c := range changes {
		onto = s.push(onto, c)
	}
}

// CommitBeforeNextUpdate makes a client lose a race: the rival's commit lands just
// before the next PATCH of the branch is judged. Each use spoils one PATCH.
func (s *Server) CommitBeforeNextUpdate(c Change) {
	s.set(func() { s.rivals = append(s.rivals, c) })
}

func (s *Server) push(parent string, c Change) string {
	edits := map[string]item{}
	for _, path := range c.Delete {
		edits[path] = item{}
	}
	for path, text := range c.Write {
		edits[path] = item{modeFile, s.putBlob([]byte(text))}
	}
	for path, target := range c.Link {
		edits[path] = item{modeLink, s.putBlob([]byte(target))}
	}
	root, err := s.edit(s.commits[parent].Tree, edits)
	if err != nil {
		s.t.Errorf("the rival cannot delete %q: not all of them exist", c.Delete)
		return parent
	}
	commit := Commit{Tree: root, Message: c.Message, At: s.opts.Clock.Now()}
	if parent != "" {
		commit.Parents = []string{parent}
	}
	sha := s.putCommit(commit).SHA
	s.moveBranch(s.branch, sha)
	return sha
}

func (s *Server) moveBranch(branch, sha string) {
	before := s.refs[branch]
	if s.refs[branch] = sha; sha == "" {
		delete(s.refs, branch)
	}
	s.announce(branch, before, sha)
}

// Head is the default branch's commit, or empty if there is none.
func (s *Server) Head() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refs[s.branch]
}

// Files returns the bytes of every file at Head, by path.
func (s *Server) Files() map[string]string {
	sha := s.Head()
	s.mu.Lock()
	defer s.mu.Unlock()
	files := map[string]string{}
	s.walk(s.commits[sha].Tree, "", true, func(path string, it item) {
		if typeOfMode[it.mode] == "blob" {
			files[path] = string(s.blobs[it.sha])
		}
	})
	return files
}

// Log returns the default branch's commits by first parent, newest first.
func (s *Server) Log() []Commit {
	s.mu.Lock()
	defer s.mu.Unlock()
	var log []Commit
	for next := []string{s.refs[s.branch]}; len(next) > 0 && next[0] != ""; next = log[len(log)-1].Parents {
		log = append(log, s.commits[next[0]])
	}
	return log
}
