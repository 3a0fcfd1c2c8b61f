package search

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

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/importer"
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

// takeIn archives what is new in the transcripts. Afresh, it looks again at those that it has seen.
func (s *Searcher) takeIn(afresh bool) error {
	p := s.Project
	path := seenPath(archive.Dir(p.Home))
	if !s.AllProjects {
		ours, err := p.Archive()
		if err != nil {
			return err
		}
		if !ours.On() {
			p.Report.Warnf("the archive is off here, so nothing new is searched; %s --archive on changes that",
				p.Command("handoff-write"))
			return nil
		}
		path = seenPath(ours.Folders[0].Dir)
		p.FirstRun(p.CloseEnded())
	}
	known := seen{}
	if !afresh {
		known = readSeen(path)
	}
	im := p.Importer()
	im.Database = &agentDatabase{report: p.Report}
	changed, err := s.archiveNew(im, known)
	if changed {
		known.write(path)
	}
	return err
}

// archiveNew goes from the oldest on, so that a session is archived after the one that it followed.
func (s *Searcher) archiveNew(im *importer.Importer, known seen) (changed bool, err error) {
	fresh := importer.Pending(im.Transcripts(s.AllProjects), known.holds)
	if len(fresh) == 0 {
		return false, nil
	}
	var total int64
	for _, t := range fresh {
		total += t.Size
	}
	advance := s.Progress("archiving", total)
	var results sync.Mutex
	var running sync.WaitGroup
	slots := make(chan struct{}, min(runtime.GOMAXPROCS(0), maxJobs))
	for _, t := range slices.Backward(fresh) {
		job := im.Plan(t, s.AllProjects)
		slots <- struct{}{}
		running.Go(func() {
			jobErr := sys.Recover(job)
			<-slots
			results.Lock()
			defer results.Unlock()
			if jobErr == nil {
				known[text.Hash(t.Path)] = t.Stamp()
				changed = true
			} else if !errors.Is(jobErr, importer.ErrRefused) {
				err = cmp.Or(err, jobErr)
			}
			advance(t.Size)
		})
	}
	running.Wait()
	return changed, err
}

// maxJobs bounds memory, since each may hold a line of many megabytes.
const maxJobs = 3
