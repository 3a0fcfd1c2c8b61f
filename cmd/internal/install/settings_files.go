package install

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
)

// settingsFiles reads the agents' settings, the user's and a project's.
type settingsFiles struct {
	// users is the path of the user's own for Claude Code.
	users  string
	agents agent.All
	// parsed holds the settings that were only read, by their text.
	parsed map[string]*jsonText
}

// read returns a settings file and where it really is. The user's may be a link into
// their dotfiles; a project's link could lead anywhere, and is refused.
func (s *settingsFiles) read(path string) (target string, f file, err error) {
	target = repo.Resolve(path)
	if target != path && !s.isUsers(path) {
		return "", f, fmt.Errorf("%s leads through a symlink, which is not followed inside a project", path)
	}
	if f, err = look(target, agent.MaxSettings); err == nil && f.isLink() {
		err = fmt.Errorf("it is a link to %s, which does not exist", f.content)
	}
	if err != nil {
		return "", f, fmt.Errorf("cannot read %s, so nothing was changed: %w", path, err)
	}
	return target, f, nil
}

// isUsers tells an agent's own settings from a project's.
func (s *settingsFiles) isUsers(path string) bool {
	return path == s.users || slices.ContainsFunc(s.agents, func(a agent.Agent) bool {
		return filepath.Dir(path) == a.Traits().Dir
	})
}

// peek reads settings that are not being edited. What cannot be read holds nothing.
func (s *settingsFiles) peek(path string) *jsonText {
	t, err := s.parse(path)
	if t == nil && err != nil {
		t, _ = parseJSON("")
	}
	return t
}

// parse gives both the settings and an error if they parse, and have the wrong shape.
func (s *settingsFiles) parse(path string) (*jsonText, error) {
	_, f, err := s.read(path)
	if err != nil {
		return nil, err
	}
	t := s.parsed[f.content]
	if t == nil {
		if t, err = parseJSON(f.content); err != nil {
			return nil, err
		}
		s.parsed[f.content] = t
	}
	return t, t.checkShape()
}
