package replay

import (
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Digest reads a whole transcript, and its subagents', into Observed.
func Digest(p *project.Project, src Source) (*digest.Digest, error) {
	d, err := fold(src)
	if err != nil {
		return nil, err
	}
	state, _ := journal.ReadState(p.Store, src.ID)
	if state.ID == "" {
		state.Worktree = p.Worktree()
		_, inside := repo.Within(p.Store.Main, repo.Resolve(d.Dir))
		if !p.Store.InGit() || !inside {
			d.Resolve(nil, nil) // the working directory says nothing about this session
			return d, nil
		}
	}
	var changes *journal.Changes
	if facts, err := journal.ReadFacts(p.Store, src.ID); err == nil && state.Settled {
		changes = facts.Changes
	}
	return record.Resolve(p, d, &state, changes), nil
}

// folder makes a digest. A subagent's own file has no main thread, and is read as if it were one.
type folder struct {
	main, asMain    digest.Digest
	hasMain, hasAny bool
	subagents       []string
}

func (f *folder) add(e transcript.Event, reduced []transcript.Event) {
	f.main.AddReduced(e, reduced)
	f.hasAny = true
	f.hasMain = f.hasMain || !e.Subagent
	if !f.hasMain {
		e.Subagent = false
		f.asMain.Add(e)
	}
	if e.Kind == transcript.Result && e.Tool.Agent != "" {
		f.subagents = append(f.subagents, e.Tool.Agent)
	}
}

func fold(src Source) (*digest.Digest, error) {
	file, err := src.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	record.ExpectLongRead()
	var f folder
	reading := journal.Reading{Cursor: transcript.Cursor{Skim: true}}
	if err := readAhead(src.Agent, file, &reading.Cursor, f.add); err != nil {
		return nil, err
	}
	if err := src.whyEmpty(reading.Cursor); err != nil && !f.hasAny {
		return nil, err
	}
	d := &f.main
	if !f.hasMain {
		d = &f.asMain
	}
	record.ReadSubagents(src.Agent, src.Path, f.subagents, &reading, d.Add)
	for _, e := range reading.Cursor.Unfinished() {
		e.Subagent = e.Subagent && f.hasMain
		d.Add(e)
	}
	if src.cutShort(reading.Cursor) {
		reading.Cursor.Damaged++
	}
	d.Remarks = record.DamageRemarks(reading.Damaged())
	return d, nil
}
