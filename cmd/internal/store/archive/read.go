package archive

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"path/filepath"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Read visits the committed lines of a session's file that begin at offset or later, and returns
// the offset after the last. Events get their Dir and Branch back if it reads from the start.
func Read(path string, offset int64, visit func(Line)) (end int64, err error) {
	file, info, err := sys.Open(path, os.O_RDONLY)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	_, end, err = lastMark(file, info.Size())
	if err != nil || end <= offset {
		return end, err
	}
	var dir, branch string
	lines := bufio.NewScanner(io.NewSectionReader(file, offset, end-offset))
	lines.Buffer(nil, 32<<20)
	for lines.Scan() {
		var line Line
		if codec.Parse(lines.Bytes(), &line) != nil {
			continue
		}
		if e := line.Event; e != nil {
			if e.Tool == nil && (e.Kind == transcript.Result || e.Kind == transcript.Call) {
				continue
			}
			dir = cmp.Or(e.Dir, dir)
			branch = cmp.Or(e.Branch, branch)
			e.Dir = dir
			e.Branch = branch
		}
		visit(line)
	}
	return end, lines.Err()
}

// Contents is a session's file, folded.
type Contents struct {
	Head  Head
	Facts journal.Facts
	Notes []Notes
	// Observed is a report from the first release, for a session of which nothing else is left.
	Observed string
}

// Contents rebuilds what is known of a session.
func (p Project) Contents(id string) (*Contents, error) {
	c := &Contents{}
	_, err := Read(p.SessionPath(id), 0, func(line Line) {
		switch {
		case line.Head != nil:
			c.Head = *line.Head
		case line.Event != nil:
			c.Facts.Digest.Add(*line.Event)
		case line.Digest != nil:
			c.Facts.Digest = *line.Digest
		case line.Git != nil:
			c.Facts.Changes = line.Git
		case line.Notes != nil:
			c.Notes = append(c.Notes, *line.Notes)
		case line.Observed != "":
			c.Observed = line.Observed
		}
	})
	return c, err
}

// Sessions returns the ids of all sessions that have a file, tombstones included.
func (p Project) Sessions() (ids []string) {
	files, _ := os.ReadDir(filepath.Dir(p.SessionPath(NoSession))) // none, if it cannot be read
	for _, file := range files {
		if id := text.Between(file.Name(), "", ".jsonl"); agent.ValidID(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Buried reports whether a session has a tombstone.
func (p Project) Buried(id string) bool { return p.Mark(id).Tombstone != "" }

// Mark returns a session's last. It is empty if there is none that can be read.
func (p Project) Mark(id string) Mark {
	file, info, err := sys.Open(p.SessionPath(id), os.O_RDONLY)
	if err != nil {
		return Mark{}
	}
	defer file.Close()
	mark, _, _ := lastMark(file, info.Size())
	return mark
}
