package session

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// ErrNoTranscript is a search that found nothing, which is an answer and not a failure.
var ErrNoTranscript = errors.New("no transcript")

// Source is a transcript to be read. Its Path is "-" for stdin.
type Source struct {
	ID, Path string
}

// FindSource locates a session's transcript. With neither an id nor a path it is that of the
// project's latest other session, which need not have run any of our hooks.
func (s *Session) FindSource(id, path string) (Source, error) {
	if path != "" {
		if name := strings.TrimSuffix(filepath.Base(path), ".jsonl"); id == "" && path != "-" && claudecode.ValidID(name) {
			id = name
		}
		return Source{id, path}, nil
	}
	if id == "" {
		return s.latestOther()
	}
	found := claudecode.FindTranscripts(s.projectsDir(), id)
	if len(found) > 1 {
		s.Warnf("session %s has %d transcripts; using the newest, %s", id, len(found), found[0].Path)
	}
	if len(found) > 0 {
		return Source{id, found[0].Path}, nil
	}
	if state, _ := s.Store.State(id); fileSize(state.Transcript) > 0 {
		return Source{id, state.Transcript}, nil
	}
	return Source{ID: id}, fmt.Errorf("%w for session %s under %s", ErrNoTranscript, id, s.projectsDir())
}

func (s *Session) latestOther() (Source, error) {
	candidates := claudecode.ProjectTranscripts(s.projectsDir(), s.Store.Root)
	known := map[string]bool{}
	states, _ := s.Store.Sessions()
	for _, state := range states {
		if info, err := os.Stat(state.Transcript); err == nil && state.Worktree == s.worktree() {
			known[state.Transcript] = true
			candidates = append(candidates, claudecode.Transcript{Session: state.ID, Path: state.Transcript, Modified: info.ModTime()})
		}
	}
	for _, candidate := range claudecode.NewestFirst(candidates) {
		if candidate.Session == s.ID {
			continue
		}
		ours := false
		scanFile(candidate.Path, func(e transcript.Event) bool {
			if e.Kind != transcript.Request && e.Kind != transcript.Reply {
				return true
			}
			// Directory names are lossy: /a/app and /a/app-2 share a prefix.
			if ours = known[candidate.Path] || claudecode.InProjectDir(candidate.Path, s.Store.Root); !ours && e.Dir != "" {
				_, below := repo.Within(s.Store.Root, repo.Resolve(e.Dir))
				ours = below && (!s.Store.InGit() || repo.Find(e.Dir).Root == s.Store.Root)
			}
			return false
		})
		if ours {
			return Source{candidate.Session, candidate.Path}, nil
		}
	}
	return Source{}, fmt.Errorf("%w of another session in this project under %s", ErrNoTranscript, s.projectsDir())
}

func (src Source) open() (*os.File, error) {
	if src.Path == "-" {
		return os.Stdin, nil
	}
	return os.Open(src.Path)
}

// cutShort reports whether a read to the end stopped before a last line that is not whole.
func (src Source) cutShort(end transcript.Cursor) bool {
	return src.Path != "-" && end.Offset < fileSize(src.Path)
}

// Digest reads a whole transcript, and its subagents', into Observed.
func (s *Session) Digest(src Source) (*digest.Digest, error) {
	file, err := src.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// A subagent's own file has no main thread, and is then read as if it were one.
	var main, subagent digest.Digest
	var cursor transcript.Cursor
	var agents []string
	hasMain, hasAny := false, false
	err = readAhead(file, &cursor, func(e transcript.Event) {
		main.Add(e)
		if hasMain, hasAny = hasMain || !e.Subagent, true; !hasMain {
			e.Subagent = false
			subagent.Add(e)
		}
		if e.Kind == transcript.Result && e.Tool.Agent != "" {
			agents = append(agents, e.Tool.Agent)
		}
	})
	if err = cmp.Or(err, unreadable(src, hasAny, cursor)); err != nil {
		return nil, err
	}
	d := &main
	if !hasMain {
		d = &subagent
	}
	for _, path := range claudecode.SubagentTranscripts(src.Path, agents) {
		var theirs transcript.Cursor
		readSubagent(path, &theirs, d.Add)
		cursor.Damaged += theirs.Damaged
	}
	for _, e := range cursor.Unfinished() {
		e.Subagent = e.Subagent && hasMain
		d.Add(e)
	}
	if src.cutShort(cursor) {
		cursor.Damaged++
	}
	if cursor.Damaged > 0 {
		d.Remarks = []string{damageRemark(cursor.Damaged)}
	}
	state, _ := s.Store.State(src.ID)
	if state.ID == "" {
		state.Worktree = s.worktree()
	}
	var changes *store.Changes
	if facts, err := s.Store.Facts(src.ID); err == nil && state.Settled {
		changes = facts.Changes
	}
	if _, inside := repo.Within(s.Store.Main, repo.Resolve(d.Dir)); state.ID == "" && (!s.Store.InGit() || !inside) {
		d.Resolve(nil, nil) // the working directory says nothing about this session
		return d, nil
	}
	return s.resolve(d, &state, changes), nil
}

func unreadable(src Source, sawEvents bool, cursor transcript.Cursor) error {
	if !sawEvents && (cursor.Damaged > 0 || cursor.Offset == 0 && fileSize(src.Path) > 0) {
		return fmt.Errorf("%s cannot be parsed: it is not a Claude Code transcript in UTF-8, or what is left of it is damaged", src.Path)
	}
	return nil
}
