package record

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// archiveEvery is how much unarchived transcript makes a turn's hook archive it, so that the
// end of a long session has little left to do.
const archiveEvery = 4 << 20

// Keeper writes one session to the archive.
type Keeper struct {
	*archive.Writer
	p *project.Project
}

// Keep runs add on a session's file in the archive, and commits it. It does nothing if the user has
// refused the archive for this project or this session. durable waits for the disk.
func Keep(p *project.Project, id string, durable bool, add func(*Keeper) error) error {
	all, err := p.Archive()
	if err != nil {
		return err
	}
	private := id == p.Session && !p.Settings.Archive
	if !all.On() && !private {
		return nil
	}
	machine, _ := os.Hostname() // it is only a label
	w, err := all.Open(archive.Head{ID: cmp.Or(id, archive.NoSession), Agent: p.Agent.Traits().Name, Machine: machine, Root: p.Store.Root}, p.Limits.Timeout)
	if err != nil {
		return err
	}
	defer w.Close()
	switch {
	case w.Mark.Tombstone != "", private && id == "":
		return nil
	case private:
		return w.Erase(archive.Refused)
	}
	wasNew := w.IsNew()
	if err := cmp.Or(add(&Keeper{w, p}), w.Commit()); err != nil {
		return err
	}
	if wasNew && !w.IsNew() && w.Mark.Tombstone == "" {
		announce(p)
		p.RefreshOrigin(all)
	}
	if durable {
		return w.Sync()
	}
	return nil
}

// Refused reports whether the user keeps a session out of the archive.
func Refused(p *project.Project, id string) bool {
	all, err := p.Archive()
	state, _ := journal.ReadState(p.Store, id)
	return err != nil || !all.On() || state.Private || all.Buried(id)
}

func announce(p *project.Project) {
	if all := archive.At(p.Home); !p.Env.Unattended && all.MarkAnnounced() {
		p.Report.Tellf("requests, replies, commands and Notes are now kept for good in %s, with secrets masked; "+
			"handoff-install --archive off stops that", text.Path(all.Dir))
	}
}

// TellUnarchived gives the one line that a failure of the archive gets.
func TellUnarchived(p *project.Project, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the same cause must give the same notice, whichever file met it
	}
	p.Report.TellOnce("the archive cannot be written (" + text.Line(err.Error()) + "), so old sessions are not pruned until it can")
}

// KeepHandoff archives a handoff's Notes and rules, and its report if the archive has nothing else of that session.
func KeepHandoff(p *project.Project, doc *document.Document, durable bool) error {
	state, hasState := journal.ReadState(p.Store, doc.Session)
	if state.Private {
		return nil
	}
	return Keep(p.With(p.AgentOf(&state)), doc.Session, durable, func(k *Keeper) error {
		if k.Mark.From != "" {
			return nil // they came by sync
		}
		if doc.Notes+doc.Rules != "" {
			k.Add(archive.Line{Notes: &archive.Notes{
				ID: doc.Meta.ID, Time: doc.Time, Thread: doc.Meta.Thread, Branch: doc.Meta.Branch,
				Head: doc.Meta.Head, Unattended: doc.Meta.Unattended,
				Text: redact.Text(doc.Notes), Rules: redact.Text(doc.Rules), Pin: redact.Text(doc.Pin),
			}})
		}
		if k.Mark.Events == 0 && !hasState && doc.Observed != "" {
			k.Add(archive.Line{Observed: redact.Text(doc.Observed)})
		}
		return nil
	})
}

// Archive brings the session's file in the archive up to date. With facts, it writes the summary too.
func (r *Recorder) Archive(facts *journal.Facts, durable bool) error {
	state := r.State
	complete := true
	err := Keep(r.p, state.ID, durable, func(k *Keeper) (err error) {
		if state.Private {
			return k.Erase(archive.Refused)
		}
		if r.file != nil && !insideProject(r.p, state.Transcript) {
			complete, err = k.Transcript(r.p.Agent, r.file, r.size, nil)
		} else if facts != nil {
			k.remains(state, facts)
		}
		if err != nil || facts == nil {
			return err
		}
		return k.summarise(state, facts)
	})
	if err == nil && complete {
		state.Archived = r.size + 1
		state.Summarised = facts != nil
	}
	return err
}

// ArchiveIfLong archives a running session once enough has gathered.
func (r *Recorder) ArchiveIfLong() {
	if r.size-r.State.Archived < archiveEvery {
		return
	}
	if err := r.Archive(nil, false); err != nil {
		r.State.Archived = r.size // so it is not tried at every turn
		TellUnarchived(r.p, err)
	}
}

// insideProject reports whether a clone could have supplied a transcript. A project may be the home directory itself.
func insideProject(p *project.Project, path string) bool {
	_, inProject := repo.Within(p.Store.Main, repo.Resolve(path))
	if !inProject {
		return false
	}
	return !slices.ContainsFunc(p.Agents, func(a agent.Agent) bool {
		// A project's own settings can move an agent's directory, but not the user's home.
		dir := repo.Resolve(a.Traits().Dir)
		_, inAgents := repo.Within(dir, repo.Resolve(path))
		return inAgents && (dir == repo.Resolve(p.Home.Path()) || sys.Same(filepath.Dir(dir), p.Home.UserHome))
	})
}

// Transcript adds what is new in a transcript, and shows each event to also, if that is given.
// It is not complete if time ran out.
func (k *Keeper) Transcript(a agent.Agent, file *os.File, size int64, also func(transcript.Event)) (complete bool, err error) {
	reading := &k.Mark.Reading
	held := k.heldIfRewritten(file, size)
	reading.Cursor.Skim = true
	var subagents []string
	add := func(e transcript.Event) {
		if also != nil {
			also(e)
		}
		if e.Kind == transcript.Result && e.Tool.Agent != "" {
			subagents = append(subagents, e.Tool.Agent)
		}
		if key := keyOf(e, held); held[key] > 0 {
			held[key]--
			return
		}
		k.Event(e)
	}
	for more := reading.Cursor.Offset < size; more; {
		limit := reading.Cursor.Offset + chunk
		more = false
		err := a.Read(io.NewSectionReader(file, reading.Cursor.Offset, size-reading.Cursor.Offset), &reading.Cursor, func(e transcript.Event) bool {
			add(e)
			more = e.Offset >= limit && held == nil
			return !more
		})
		if err != nil {
			return false, err
		}
		sanitise(&reading.Cursor)
		reading.Mark = mark(file, reading.Cursor.Offset)
		if more {
			ExpectLongRead()
			if err := k.Commit(); err != nil || k.p.OutOfTime() {
				return false, err
			}
		}
	}
	reading.Size = size
	ReadSubagents(a, file.Name(), subagents, reading, add)
	return true, nil
}

// heldIfRewritten starts again on a transcript that no longer holds what was read, and returns
// the events that are archived already. Otherwise it returns nil.
func (k *Keeper) heldIfRewritten(file *os.File, size int64) map[string]int {
	reading := &k.Mark.Reading
	offset := reading.Cursor.Offset
	untouched := offset == 0 && k.Mark.Events == 0
	if untouched || (offset <= size && mark(file, offset) == reading.Mark) {
		return nil
	}
	reading.Cursor = transcript.Cursor{}
	held := map[string]int{}
	_, _ = archive.Read(k.Path(), 0, func(line archive.Line) { // what cannot be read is archived again
		if line.Event != nil {
			held[keyOf(*line.Event, held)]++
		}
	})
	return held
}

// keyOf identifies an event among held. With none held, it spares the work.
func keyOf(e transcript.Event, held map[string]int) string {
	switch {
	case held == nil:
		return ""
	case e.Tool != nil && e.Kind == transcript.Result:
		return e.Record + e.Tool.ID + string(e.Tool.Outcome)
	}
	return string(e.Kind) + text.Head(text.Line(redact.Text(text.Head(e.Text, 4<<10))), 200)
}

// remains adds what is left of a session whose transcript is gone: the turns in its dump, and its digest.
func (k *Keeper) remains(state *journal.State, facts *journal.Facts) {
	everRecorded := state.Reading.Size > 0 || state.Dump.Size > 0
	holdsAll := k.Mark.Events > 0 && k.Mark.Requests >= state.Requests && k.Mark.Reading.Size >= state.Reading.Size
	if holdsAll || !everRecorded {
		return
	}
	archived := k.Mark.Requests
	requests := 0
	dump.Replay(dump.Path(k.p.Store, state.ID), func(e transcript.Event) {
		if e.Kind == transcript.Request {
			requests++
		}
		if requests > archived || archived == 0 {
			k.Event(e)
		}
	})
	k.Mark.Requests = max(k.Mark.Requests, state.Requests)
	k.Mark.Reading.Size = state.Reading.Size
	// It may have been redacted by older rules.
	d := facts.Digest.Clone()
	d.Redact()
	k.Add(archive.Line{Digest: d})
}
