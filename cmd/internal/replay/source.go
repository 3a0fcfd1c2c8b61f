// Package replay reads a session back from its transcript, whether or not any hook saw it.
// Start at [Find], and then [Digest] or [PastDump].
package replay

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// ErrNoTranscript is a search that found nothing, which is an answer and not a failure.
var ErrNoTranscript = errors.New("no transcript")

// Stdin is the Path of a transcript that comes through a pipe.
const Stdin = "-"

// Source is a transcript to be read.
type Source struct {
	ID, Path string
	Agent    agent.Agent
	// Kept means that the transcript is gone, and Path is what we kept of it.
	Kept bool
}

// Find locates a session's transcript. With neither an id nor a path it is that of the
// project's latest other session, which need not have run any of our hooks.
func Find(p *project.Project, id, path string) (Source, error) {
	switch {
	case path != "":
		name := strings.TrimSuffix(filepath.Base(path), ".jsonl")
		if id == "" && path != Stdin && agent.ValidID(name) {
			id = name
		}
		return Source{ID: id, Path: path, Agent: p.Agent}, nil
	case id == "":
		return latestOther(p)
	}
	found := p.Agent.Transcripts(agent.Query{Session: id})
	if len(found) == 0 {
		states, _ := journal.List(p.Store)
		var err error
		if id, err = Complete(id, KnownSessions(p, states)); err != nil {
			return Source{}, err
		}
		found = p.Agent.Transcripts(agent.Query{Session: id})
	}
	if len(found) > 1 {
		p.Report.Warnf("session %s has %d transcripts; using the newest, %s", id, len(found), found[0].Path)
	}
	if len(found) > 0 {
		return Source{ID: id, Path: found[0].Path, Agent: p.Agent}, nil
	}
	if state, _ := journal.ReadState(p.Store, id); sys.Size(state.Transcript) > 0 {
		return Source{ID: id, Path: state.Transcript, Agent: p.Agent}, nil
	}
	if src, found := findKept(p, id); found {
		return src, nil
	}
	return Source{ID: id}, fmt.Errorf("%w for session %s under %s", ErrNoTranscript, id, p.Env.TranscriptsDir)
}

func latestOther(p *project.Project) (Source, error) {
	candidates := p.Agent.Transcripts(agent.Query{Root: p.Store.Root})
	states, _ := journal.List(p.Store)
	for _, state := range states {
		if info, err := os.Stat(state.Transcript); err == nil && state.Worktree == p.Worktree() {
			candidates = append(candidates, agent.Transcript{Session: state.ID, Path: state.Transcript, Modified: info.ModTime(), Exact: true})
		}
	}
	all, err := p.Archive()
	for _, candidate := range agent.NewestFirst(candidates) {
		forgotten := err == nil && all.Mark(candidate.Session).Tombstone == archive.Forgotten
		if !forgotten && candidate.Session != p.Session && record.RanIn(p, p.Agent, candidate) {
			return Source{ID: candidate.Session, Path: candidate.Path, Agent: p.Agent}, nil
		}
	}
	return Source{}, fmt.Errorf("%w of another session in this project under %s", ErrNoTranscript, p.Env.TranscriptsDir)
}

func (src Source) open() (*os.File, error) {
	if src.Path == Stdin {
		return os.Stdin, nil
	}
	return os.Open(src.Path)
}

// cutShort reports whether a read to the end stopped before a last line that is not whole.
func (src Source) cutShort(end transcript.Cursor) bool {
	return src.Path != Stdin && end.Offset < sys.Size(src.Path)
}

// whyEmpty returns an error if a read that gave no events did so because the file cannot be parsed.
func (src Source) whyEmpty(end transcript.Cursor) error {
	nothingRead := end.Offset == 0 && sys.Size(src.Path) > 0
	if end.Damaged > 0 || nothingRead {
		return fmt.Errorf("%s cannot be parsed: it is not a Claude Code transcript in UTF-8, or what is left of it is damaged", src.Path)
	}
	return nil
}
