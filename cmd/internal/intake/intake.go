// Package intake brings the archive up to date for a program that is about to read it. Start at [Run].
package intake

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/forget"
	"github.com/handoff-toolkit/handoff/cmd/internal/importer"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// seen holds the size at which each transcript was last taken in, by a hash of its path. It is as disposable as the index.
type seen map[string]int64

func readSeen(path string) seen {
	known := seen{}
	content, _, _ := sys.Read(path, 256<<20) // what is missing is looked at again
	for line := range strings.Lines(content) {
		hash, size, _ := strings.Cut(strings.TrimSpace(line), " ")
		known[hash], _ = strconv.ParseInt(size, 10, 64)
	}
	return known
}

func (known seen) write(path string) {
	var lines []byte
	for hash, size := range known {
		lines = fmt.Appendln(lines, hash, size)
	}
	_ = sys.Swap(path, lines) // as in readSeen
}

func (known seen) holds(t agent.Transcript) bool { return known[text.Hash(t.Path)] == t.Stamp() }

// seenPath lies beside what it describes, so that it goes if the archive is deleted.
func seenPath(dir string) string { return filepath.Join(dir, ".seen") }

// Options say what to take in.
type Options struct {
	// Afresh looks again at the transcripts that were seen before.
	AllProjects, Afresh bool
	// Since leaves out the transcripts that have not changed from then on.
	Since time.Time
	// Database may be nil.
	Database agent.Database
	// Progress is told of long work, and returns what to call as bytes of it are done.
	Progress func(what string, bytes int64) (advance func(bytes int64))
}

// Unstored holds, by session, what is new and could not be archived, as in a sandbox.
type Unstored map[string]importer.Preview

// Lines returns a session's: those in its file, and then those that the file lacks.
func (u Unstored) Lines(folder archive.Folder, id string) (lines []sessionlog.Line, err error) {
	_, _, err = sessionlog.Read(folder.SessionPath(id), 0, func(line sessionlog.Line) { lines = append(lines, line) })
	preview, hasMore := u[id]
	if !hasMore {
		return lines, err
	}
	known := sessionlog.Known{}
	for _, line := range lines {
		known[line.Identity()]++
	}
	for _, line := range preview.Lines {
		if !known.Take(&line) {
			lines = append(lines, line)
		}
	}
	return lines, nil
}

// In returns the ids of those that belong in a folder.
func (u Unstored) In(folder archive.Folder) (ids []string) {
	for id, preview := range u {
		if preview.Folder == folder {
			ids = append(ids, id)
		}
	}
	return ids
}

// Run erases what is forgotten, and archives what is new in the transcripts.
func Run(p *project.Project, o Options) (Unstored, error) {
	if err := forget.Finish(p); err != nil {
		p.Report.Warnf("what was forgotten could not all be erased: %v", err)
	}
	path := seenPath(archive.Dir(p.Home))
	if !o.AllProjects {
		ours, err := p.Archive()
		if err != nil {
			return nil, err
		}
		if !ours.On() {
			p.Report.Warnf("the archive is off here, so nothing new is in it; %s --archive on changes that", p.Command("handoff-write"))
			return nil, nil
		}
		path = seenPath(ours.Folders[0].Dir)
		takeLogs(p)
	}
	in := &intake{Options: o, known: seen{}, unstored: Unstored{}}
	if !o.Afresh {
		in.known = readSeen(path)
	}
	in.archiveNew(p.Importer())
	if in.changed {
		in.known.write(path)
	}
	return in.unstored, in.err
}

// takeLogs archives the sessions that are over, and those that have nothing but a log to be found by.
func takeLogs(p *project.Project) {
	if sys.Forbidden(sys.Writable(p.Home.Path())) {
		return
	}
	states := p.CloseEnded()
	p.FirstRun(states)
	for _, state := range states {
		if (state.Custom || state.Drained > 0) && state.Unarchived() {
			_ = p.Life().ArchiveNow(state.ID) // its own hooks report a failure
		}
	}
}

type intake struct {
	Options
	// results guards the rest.
	results  sync.Mutex
	known    seen
	changed  bool
	unstored Unstored
	err      error
}

// archiveNew goes from the oldest on, so that a session is archived after the one that it followed.
func (in *intake) archiveNew(im *importer.Importer) {
	im.Database = in.Database
	fresh := importer.Pending(im.Transcripts(in.AllProjects), func(t agent.Transcript) bool {
		return t.Modified.Before(in.Since) || in.known.holds(t)
	})
	var total int64
	for _, t := range fresh {
		total += t.Size
	}
	advance := in.Progress("archiving", total)

	var running sync.WaitGroup
	var unwritable []agent.Transcript
	slots := make(chan struct{}, min(runtime.GOMAXPROCS(0), maxJobs))
	for _, t := range slices.Backward(fresh) {
		job := im.Plan(t, in.AllProjects)
		slots <- struct{}{}
		running.Go(func() {
			err := sys.Recover(job)
			<-slots
			in.results.Lock()
			defer in.results.Unlock()
			switch {
			case err == nil:
				in.known[text.Hash(t.Path)] = t.Stamp()
				in.changed = true
			case sys.Forbidden(err) && !in.Afresh:
				unwritable = append(unwritable, t)
			case !errors.Is(err, importer.ErrRefused):
				in.err = cmp.Or(in.err, err)
			}
			advance(t.Size)
		})
	}
	running.Wait()
	for _, t := range unwritable {
		preview, err := im.Preview(t, in.AllProjects)
		in.unstored[t.Session] = preview
		in.err = cmp.Or(in.err, err)
	}
}

// maxJobs bounds memory, since each may hold a line of many megabytes.
const maxJobs = 3
