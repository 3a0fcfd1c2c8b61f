package migrate

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessions"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// oldState is the part of version 1 of a session's state that has changed since.
type oldState struct {
	Ended   string              `json:"ended"`
	Settled bool                `json:"settled"`
	Forked  bool                `json:"forked"`
	Briefed int64               `json:"briefed"`
	Prompts []sessionlog.Prompt `json:"prompts"`
	Reading oldReading          `json:"reading"`
	Dump    struct {
		From     int64 `json:"from"`
		Progress struct {
			dump.Progress
			LastReply string            `json:"last_reply"`
			Early     []sessionlog.Stop `json:"early"`
		} `json:"progress"`
	} `json:"dump"`
}

// Sessions converts the states and dumps in a checkout.
func Sessions(s *sessions.Sessions) (err error) {
	ids := map[string]bool{}
	for _, dir := range append(s.Store.SessionsDirs(), s.Store.SessionsDir()) {
		for _, name := range sys.Names(dir) {
			ids[sessionlog.OwnerOf(name)] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		if agent.ValidID(id) {
			err = cmp.Or(err, Session(s, id))
		}
	}
	return err
}

func isDue(s *store.Store, id string) bool {
	start := sys.Head(sessionlog.Path(s, id), 8)
	if len(start) == 0 {
		return isOldDump(s.SessionsDir(), id)
	}
	_, err := sessionlog.StateAt(sessionlog.Path(s, id))
	return errors.Is(err, sessionlog.ErrOlder)
}

// Session converts one session's state or dump to a log, if it has either in an older format.
func Session(s *sessions.Sessions, id string) error {
	takeFromWorktree(s.Store, id)
	if !isDue(s.Store, id) {
		return nil
	}
	return s.Store.InSessionsDir(func(dir string) error {
		unlock, err := sessionlog.Lock(sessionlog.PathIn(dir, id), id, wait)
		if err != nil {
			return err
		}
		defer unlock()
		if !isDue(s.Store, id) {
			return nil
		}
		log := sessionlog.NewFile(sessionlog.PathIn(dir, id), id)
		defer log.Close()
		if err := (&oldSession{Sessions: s, log: log, dir: dir}).convert(); err != nil {
			return err
		}
		return os.RemoveAll(bashCursorPath(dir, id))
	})
}

// takeFromWorktree moves a dump from where the bash tool kept it, and version 1 a hard link.
func takeFromWorktree(s *store.Store, id string) {
	dirs := s.SessionsDirs()
	own := dirs[len(dirs)-1]
	if !s.Linked() || own == s.SessionsDir() || !dump.Exists(dump.PathIn(own, id)) {
		return
	}
	_ = s.InSessionsDir(func(dir string) error { // what stays is tried again
		if sys.Exists(dump.PathIn(dir, id)) {
			return os.Remove(dump.PathIn(own, id))
		}
		_ = os.Rename(bashCursorPath(own, id), bashCursorPath(dir, id)) // only the bash tool has one
		return os.Rename(dump.PathIn(own, id), dump.PathIn(dir, id))
	})
}

type oldSession struct {
	*sessions.Sessions
	log *sessionlog.File
	dir string
}

func (o *oldSession) convert() error {
	state := &o.log.State
	old, commit := readOld(o.log.Path())
	o.convertState(commit)
	var facts []transcript.Event
	var others []sessionlog.Line
	for _, line := range old {
		switch {
		case line.Event != nil:
			facts = append(facts, convertEvent(*line.Event)...)
		case line.Digest != nil:
			facts = line.Digest.events()
		case line.Baseline != nil:
			state.HasBaseline = true
			others = append(others, sessionlog.Line{Baseline: line.Baseline})
		case line.Changes != nil:
			others = append(others, sessionlog.Line{Git: line.Changes})
		}
	}
	all, err := o.Archive()
	if err != nil {
		return err
	}
	var archived []transcript.Event
	_, _, _ = sessionlog.Read(all.SessionPath(state.ID), 0, func(line sessionlog.Line) { // most have no file
		if line.Event != nil && line.From == "" {
			archived = append(archived, *line.Event)
		}
	})
	forgets := o.Policy.Forgets(state.ID)
	lines := append(asLines(slices.DeleteFunc(withFacts(o.words(archived), facts), forgets)), others...)
	if commit == nil {
		for _, line := range lines {
			record.NoteWork(state, *line.Event, true)
		}
	}
	if state.Previous == "" {
		state.Previous = previousAsLoaded(o.Store, state)
	}
	for _, line := range lines {
		o.log.Add(line)
	}
	if state.Private {
		if _, err := o.Policy.AddTombstone(policy.Tombstone{Session: state.ID, Private: true}); err != nil {
			return err
		}
	}
	if len(archived) > 0 {
		if err := o.replaceArchived(all, lines); err != nil {
			return err
		}
	}
	return o.log.Commit()
}

// replaceArchived gives the archive the log's events in place of those that it had, which lacked the calls.
func (o *oldSession) replaceArchived(all archive.Project, lines []sessionlog.Line) error {
	if all.Decide(o.log.State.ID).Why != policy.None {
		return nil
	}
	return all.Write(o.log.State.ID, wait, func(w *archive.Writer) error {
		var rest []sessionlog.Line
		err := w.Rewrite(func(line *sessionlog.Line) bool {
			if line.Event == nil || line.From != "" {
				rest = append(rest, *line)
			}
			return false
		})
		w.Merge(slices.DeleteFunc(slices.Clone(lines), func(line sessionlog.Line) bool { return line.Event == nil }))
		w.Merge(rest)
		return err
	})
}

// convertState takes the last line of the old state, or with none what the bash tool left.
func (o *oldSession) convertState(commit []byte) {
	state := &o.log.State
	fresh := *state
	var old oldState
	_ = cmp.Or(codec.Parse(commit, state), codec.Parse(commit, &old)) // the bash tool has none
	state.Version = fresh.Version
	state.ID = fresh.ID
	state.Log = fresh.Log
	state.Archived = 0
	state.Agent = cmp.Or(state.Agent, agent.Default)
	state.Root = cmp.Or(state.Worktree, o.Store.Main)
	state.GitRecorded = old.Settled
	state.Briefed = old.Briefed > 0
	state.BriefedAt = max(0, old.Briefed-1)
	state.Reading = old.Reading.convert()
	progress := old.Dump.Progress
	state.Heard = sessionlog.Heard{
		Prompts:   old.Prompts,
		Stops:     progress.Early,
		Open:      progress.Open,
		LastReply: progress.LastReply,
	}
	progress.Length = state.Dump.Length
	progress.Size = state.Dump.Size
	state.Dump = progress.Progress
	state.Copied = old.Dump.From
	if old.Forked {
		state.Copied = sessionlog.Unsought
	}
	setEnded(&state.Status, old.Ended)
	if !sys.Exists(state.Transcript) && state.Phase != sessionlog.Moved {
		if found := o.Agents.Transcripts(agent.Query{Session: state.ID}); len(found) > 0 {
			state.Transcript = found[0].Path
			state.Agent = found[0].Agent.Traits().Name
		}
	}
	if commit != nil {
		return
	}
	state.Phase = sessionlog.Unknown
	state.Root = o.Store.Root
	state.Worktree = o.Store.Worktree()
	state.Active = sys.Modified(dump.PathIn(o.dir, state.ID))
	if seconds, ok := readNumber(filepath.Join(o.dir, ".session_started_"+state.ID)); ok {
		state.Started = time.Unix(seconds, 0).UTC()
	}
	state.Reading.Position.Offset, state.Dump.Length, _ = Covered(o.dir, state.ID, state.Transcript)
	state.Dump.Size = state.Dump.Length
}

// words returns what was said and done up to where the old dump ends. The next hook reads the rest.
func (o *oldSession) words(archived []transcript.Event) []transcript.Event {
	state := &o.log.State
	if read, ok := o.readTranscript(); ok {
		return mergeByRecord(archived, read)
	}
	// The archive has whole turns, and the dump those that came after.
	held := requestsIn(archived)
	dumped := readDump(dump.PathIn(o.dir, state.ID))
	for len(dumped) > 0 && len(archived) > 0 && (held > 0 || dumped[0].Kind != transcript.Request) {
		held -= requestsIn(dumped[:1])
		dumped = dumped[1:]
	}
	if len(dumped) > 0 {
		state.Reading.Unnamed = state.Active
	}
	if state.Reading.Size == 0 && len(dumped) > 0 {
		state.Rebuilt = "its dump"
		state.Heard.Stops = nil // the dump has their replies
	}
	return append(archived, dumped...)
}

func requestsIn(events []transcript.Event) (n int) {
	for _, e := range events {
		if e.Kind == transcript.Request {
			n++
		}
	}
	return n
}

// collected is a log in memory.
type collected struct{ events []transcript.Event }

func (c *collected) Add(line sessionlog.Line) { c.events = append(c.events, *line.Event) }
func (*collected) Known() sessionlog.Known    { return nil }
func (*collected) LoadSubagents()             {}
func (*collected) Commit() error              { return nil }

// readTranscript fails if that no longer holds what had been read.
func (o *oldSession) readTranscript() (events []transcript.Event, ok bool) {
	state := &o.log.State
	old := state.Reading
	file, err := sys.OpenAny(state.Transcript)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	if old.Position.Offset == 0 {
		return nil, true
	}
	if old.Position.Offset > sys.Size(state.Transcript) || (old.TailHash != "" && old.TailHash != sys.TailHash(file, old.Position.Offset)) {
		return nil, false
	}
	var log collected
	read := sessionlog.State{ID: state.ID, Transcript: state.Transcript, Copied: state.Copied}
	r := record.Recorder{State: &read, Log: &log, Agent: o.Agents.Named(state.Reader())}
	defer r.Close()
	if cmp.Or(r.Open(old.Position.Offset), r.CatchUp("")) != nil {
		return nil, false
	}
	state.Reading = read.Reading
	state.Subagents = read.Subagents
	state.RanShell = state.RanShell || read.RanShell
	return log.events, true
}

// mergeByRecord returns the events that were read, and among them the stored ones whose records the transcript has lost.
func mergeByRecord(stored, read []transcript.Event) (merged []transcript.Event) {
	last := map[string]int{}
	for i, e := range read {
		last[e.Record] = i
	}
	after := map[int][]transcript.Event{}
	place := -1
	for _, e := range stored {
		if i, found := last[e.Record]; found {
			place = i
		} else if e.Record != "" {
			after[place] = append(after[place], e)
		}
	}
	merged = after[-1]
	for i, e := range read {
		merged = append(append(merged, e), after[i]...)
	}
	return merged
}

// previousAsLoaded places a session by what it was given, since the first release named no previous one.
func previousAsLoaded(s *store.Store, state *sessionlog.State) string {
	if state.Follows != "" || state.Parent == "" {
		return state.Follows
	}
	handoffs := s.Handoffs(store.All)
	id := state.Parent
	for range handoffs.All() { // parents that were edited could form a ring
		h := handoffs.ByID(id)
		if h == nil {
			break
		}
		if h.Session != state.ID {
			return h.Session
		}
		id = h.Meta.Parent // its own Notes lead to those before
	}
	return ""
}
