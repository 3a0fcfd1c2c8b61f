package sessions

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Source is where a session's turns can be read.
type Source struct {
	ID, Path string
	// Agent is nil if the transcript is gone, and Path is a log of ours.
	Agent agent.Agent
	// Name is what the user calls it, if not Path.
	Name string
	// unknown means that the file is no agent's, as far as its start shows.
	unknown bool
}

func (s *Sessions) findTranscript(id string) (Source, error) {
	if found := s.Agents.Transcripts(agent.Query{Session: id}); len(found) > 0 {
		return Source{ID: id, Path: found[0].Path, Agent: found[0].Agent}, nil
	}
	if state, _ := sessionlog.ReadState(s.Store, id); state.HasWholeTranscript() {
		return Source{ID: id, Path: state.Transcript, Agent: s.Agents.Named(state.Reader())}, nil
	}
	return Source{ID: id}, fmt.Errorf("%w for session %s under %s", ErrUnknown, id, s.Agents[0].Traits().TranscriptsDir)
}

// Find locates a session's turns: in its transcript, or failing that in what we kept.
func (s *Sessions) Find(id string) (Source, error) {
	src, err := s.findTranscript(id)
	if err == nil {
		return src, nil
	}
	state, hasLog := sessionlog.ReadState(s.Store, id)
	logHasMore := hasLog && state.Archived != state.Lines
	if all, unopened := s.Archive(); unopened == nil && !logHasMore && sys.Exists(all.SessionPath(id)) {
		return Source{ID: id, Path: all.SessionPath(id)}, nil
	}
	if hasLog {
		return Source{ID: id, Path: sessionlog.Path(s.Store, id)}, nil
	}
	return src, err
}

// ByContent describes a file that the user named, which may be any agent's.
func (s *Sessions) ByContent(id, path string) (Source, error) {
	if _, err := os.Stat(path); err != nil {
		return Source{}, err
	}
	if name := strings.TrimSuffix(filepath.Base(path), ".jsonl"); id == "" && agent.ValidID(name) {
		id = name
	}
	head := sys.Head(path, agent.HeadSize)
	owner := s.Agents.Recognise(head)
	return Source{
		ID:      id,
		Path:    path,
		Agent:   cmp.Or(owner, s.Agents[0]),
		unknown: owner == nil && len(bytes.TrimSpace(head)) > 0,
	}, nil
}

// asMain reads a subagent's own file, which has no main thread, as if it were one.
type asMain struct{ agent.Agent }

func (a asMain) Read(r io.Reader, at *agent.Position, visit func(transcript.Event) bool) error {
	return a.Agent.Read(r, at, func(e transcript.Event) bool {
		e.Subagent = false
		return visit(e)
	})
}

func (src Source) reader() agent.Agent {
	onlySubagent := false
	agent.Scan(src.Agent, src.Path, func(e transcript.Event) bool {
		onlySubagent = e.Subagent
		return onlySubagent
	})
	if onlySubagent {
		return asMain{src.Agent}
	}
	return src.Agent
}

// whyEmpty returns an error if a read that gave no events did so because the file cannot be parsed.
func (src Source) whyEmpty(end agent.Position) error {
	nothingRead := end.Offset == 0 && sys.Size(src.Path) > 0
	if end.Damaged > 0 || nothingRead || src.unknown {
		return fmt.Errorf("%s cannot be parsed: its format is unknown (the manual lists the agents and versions "+
			"whose UTF-8 transcripts we read), or what is left of it is damaged", cmp.Or(src.Name, src.Path))
	}
	return nil
}

// unstored is a log that keeps only what its lines come to. It works that out beside the read, which takes twice as long.
type unstored struct {
	batch []sessionlog.Line
	size  int
	full  chan []sessionlog.Line
	lines int
}

func (u *unstored) Add(line sessionlog.Line) {
	u.batch = append(u.batch, line)
	u.size += len(line.Event.Text) + 1<<10
	u.lines++
	if u.size > 256<<10 {
		_ = u.Commit()
	}
}

func (u *unstored) Commit() error {
	u.full <- u.batch
	u.batch = nil
	u.size = 0
	return nil
}

func (*unstored) Known() sessionlog.Known { return nil }
func (*unstored) LoadSubagents()          {}

// FromTranscript reads a session from its transcript alone, and stores nothing.
func (s *Sessions) FromTranscript(src Source) (*Session, error) {
	session := &Session{State: sessionlog.State{
		ID:         src.ID,
		Log:        "unstored",
		Transcript: src.Path,
	}, Facts: &sessionlog.Facts{}}
	log := &unstored{full: make(chan []sessionlog.Line, 2)}
	folded := sys.Begin(func() error {
		defer func() {
			for range log.full { // After a panic, the reader must still get to its end.
			}
		}()
		for batch := range log.full {
			for _, line := range batch {
				session.Add(line)
			}
		}
		return nil
	})
	state := &session.State
	r := record.Recorder{State: state, Log: log, Agent: src.reader(), Forgets: s.Policy.Forgets(src.ID)}
	defer r.Close()
	err := cmp.Or(r.Open(0), r.CatchUp(""), log.Commit())
	close(log.full)
	if err = cmp.Or(err, folded()); err == nil && log.lines == 0 {
		err = src.whyEmpty(state.Reading.Position)
	}
	if state.Reading.Position.Offset < state.Reading.Size { // its last line is not whole
		state.Reading.Position.Damaged++
	}
	state.Agent = src.Agent.Traits().Name
	if _, inside := repo.Within(s.Store.Main, repo.Resolve(session.Digest.Dir)); inside && s.Store.InGit() {
		state.Root = s.Store.Root // otherwise the working directory says nothing about this session
	}
	return session, err
}

// Turns visits the main thread's events, not yet redacted, that begin at an offset or later.
// Reading starts from at, which must not lie past that. It returns how many records were damaged.
func (s *Sessions) Turns(src Source, at agent.Position, from int64, visit func(transcript.Event) bool) (damaged int, err error) {
	if src.Agent == nil {
		return 0, keptTurns(src.Path, visit)
	}
	file, err := os.Open(src.Path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var own record.OwnRecords
	forgets := s.Policy.Forgets(src.ID)
	sawEvents := false
	at.Damaged = 0
	err = src.reader().Read(sys.From(file, at.Offset), &at, func(e transcript.Event) bool {
		ofOtherSession := own.Excludes(e, src.ID, src.Agent, file)
		sawEvents = sawEvents || e.Offset >= from
		isWanted := e.Offset >= from && !ofOtherSession && !e.Subagent
		return !isWanted || forgets(e) || visit(e)
	})
	if err == nil && at.Offset < sys.Size(src.Path) { // its last line is not whole
		at.Damaged++
	}
	if err == nil && !sawEvents {
		err = src.whyEmpty(at)
	}
	return at.Damaged, err
}

// keptTurns gives each call its tool again, which a log has only in the result.
func keptTurns(path string, visit func(transcript.Event) bool) error {
	going := true
	return sessionlog.Events(path, func(e transcript.Event) {
		switch {
		case e.Subagent, e.Kind == transcript.Call && e.Text == "":
			return
		case e.Kind == transcript.Call:
			e.Tool = &transcript.Tool{Name: "plan", Action: transcript.ProposePlan}
		case e.Kind == transcript.Result:
			call := e
			call.Kind = transcript.Call
			call.Text = ""
			call.Tool = new(*e.Tool)
			call.Tool.Outcome = ""
			going = going && visit(call)
		}
		going = going && visit(e)
	})
}
