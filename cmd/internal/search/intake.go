package search

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// seen remembers each transcript as it was last taken in, by path. It is as disposable as the index.
type seen map[string]sighting

type sighting struct {
	Size int64 `json:"size"`
	// Kept is the archive's file for it. It is empty if it held nothing, or is another project's.
	Kept string `json:"kept,omitempty"`
}

func (known seen) holds(t agent.Transcript) bool {
	last, found := known[t.Path]
	return found && last.Size == t.Size && (last.Kept == "" || sys.Exists(last.Kept))
}

// takeIn archives what is new in the transcripts. It warns of a failure unless afresh, since there is still the rest to search.
func (s *Searcher) takeIn(afresh bool) error {
	p := s.Project
	scope := "all"
	if !s.AllProjects {
		ours, err := p.Archive()
		if err != nil {
			return err
		}
		if !ours.On() {
			p.Report.Warnf("the archive is off here, so nothing new is searched; %s --archive on changes that", p.Command("handoff-write"))
			return nil
		}
		scope = ours.ID
		record.CatchUpProject(p)
	}
	path := cachePath(p.Home, scope+".seen")
	known := seen{}
	if content, _, err := sys.Read(path, 256<<20); err == nil && !afresh {
		_ = json.Unmarshal([]byte(content), &known) // what is missing is looked at again
	}
	all := record.Transcripts(p, s.AllProjects)
	changed, err := s.archiveNew(all, known)
	if changed {
		content, _ := json.Marshal(known) // strings cannot fail
		_ = sys.Swap(path, content)       // as above
	}
	if err != nil && !afresh {
		p.Report.Warnf("the newest turns could not be archived, and are not searched: %v", err)
	}
	return err
}

// archiveNew goes from the oldest on, so that a session is archived after the one that it followed.
func (s *Searcher) archiveNew(all []agent.Transcript, known seen) (changed bool, err error) {
	fresh := slices.DeleteFunc(all, known.holds)
	if len(fresh) == 0 {
		return false, nil
	}
	var total int64
	for _, t := range fresh {
		total += t.Size
	}
	record.ExpectLongRead()
	advance := s.Progress("archiving", total)
	intake := record.NewIntake(s.Project, s.AllProjects)
	for _, t := range slices.Backward(fresh) {
		kept, takeErr := intake.Take(t)
		if takeErr == nil {
			known[t.Path] = sighting{Size: t.Size, Kept: kept}
			changed = true
		} else if !errors.Is(takeErr, record.ErrArchiveOff) {
			err = cmp.Or(err, takeErr)
		}
		advance(t.Size)
	}
	return changed, err
}
