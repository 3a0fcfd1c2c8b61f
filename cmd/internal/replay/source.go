// Package replay reads a session back from its transcript, whether or not any hook saw it.
// Start at [Find], and then [Digest] or [PastDump].
package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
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
		return byContent(p, id, path), nil
	case id == "":
		return latestOther(p)
	}
	found := p.Agents.Transcripts(agent.Query{Session: id})
	if len(found) == 0 {
		states, _ := journal.List(p.Store)
		known := KnownSessions(p, states)
		for _, t := range record.Transcripts(p, false) {
			known = append(known, t.Session)
		}
		var err error
		if id, err = Complete(id, known); err != nil {
			return Source{}, err
		}
		found = p.Agents.Transcripts(agent.Query{Session: id})
	}
	if len(found) > 1 {
		p.Report.Warnf("session %s has %d transcripts; using the newest, %s", id, len(found), found[0].Path)
	}
	if len(found) > 0 {
		return Source{ID: id, Path: found[0].Path, Agent: found[0].Agent}, nil
	}
	if state, _ := journal.ReadState(p.Store, id); sys.Size(state.Transcript) > 0 {
		return Source{ID: id, Path: state.Transcript, Agent: p.AgentOf(&state)}, nil
	}
	if src, found := findKept(p, id); found {
		return src, nil
	}
	return Source{ID: id}, fmt.Errorf("%w for session %s under %s", ErrNoTranscript, id, p.Agent.Traits().TranscriptsDir)
}

// byContent describes a file that the user named, which may be any agent's.
func byContent(p *project.Project, id, path string) Source {
	name := strings.TrimSuffix(filepath.Base(path), ".jsonl")
	if id == "" && path != Stdin && agent.ValidID(name) {
		id = name
	}
	return Source{ID: id, Path: path, Agent: &anyAgent{Agent: p.Agent, all: p.Agents}}
}

// anyAgent becomes the agent whose transcript it is first given to read. A pipe cannot be looked at beforehand.
type anyAgent struct {
	agent.Agent
	all            agent.All
	asked, unknown bool
}

func (a *anyAgent) Read(r io.Reader, c *transcript.Cursor, visit func(transcript.Event) bool) error {
	if !a.asked {
		buffered := bufio.NewReaderSize(r, agent.HeadSize)
		head, _ := buffered.Peek(agent.HeadSize) // the read meets any error again
		owner := a.all.Recognise(head)
		a.Agent = cmp.Or(owner, a.Agent)
		a.asked = true
		a.unknown = owner == nil && len(bytes.TrimSpace(head)) > 0
		r = buffered
	}
	return a.Agent.Read(r, c, visit)
}

func latestOther(p *project.Project) (Source, error) {
	candidates := p.Agents.Transcripts(agent.Query{Root: p.Store.Root})
	states, _ := journal.List(p.Store)
	for _, state := range states {
		if info, err := os.Stat(state.Transcript); err == nil && state.Worktree == p.Worktree() {
			candidates = append(candidates, agent.Transcript{
				Session: state.ID, Path: state.Transcript, Modified: info.ModTime(), Exact: true, Agent: p.AgentOf(&state),
			})
		}
	}
	all, err := p.Archive()
	for _, candidate := range agent.NewestFirst(candidates) {
		forgotten := err == nil && all.Mark(candidate.Session).Tombstone == archive.Forgotten
		if !forgotten && candidate.Session != p.Session && record.RanIn(p, candidate) {
			return Source{ID: candidate.Session, Path: candidate.Path, Agent: candidate.Agent}, nil
		}
	}
	return Source{}, fmt.Errorf("%w of another session in this project under %s", ErrNoTranscript, p.Agent.Traits().TranscriptsDir)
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
	guessed, byContent := src.Agent.(*anyAgent)
	if end.Damaged > 0 || nothingRead || (byContent && guessed.unknown) {
		return fmt.Errorf("%s cannot be parsed: its format is unknown (we read the uncompressed UTF-8 transcripts of "+
			"Claude Code, Codex 0.118 or later and Gemini CLI), or what is left of it is damaged", src.Path)
	}
	return nil
}
