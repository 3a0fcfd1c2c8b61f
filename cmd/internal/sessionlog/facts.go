package sessionlog

import (
	"os"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
)

// cacheAfter is how much of a log a reader goes through before it stores what that came to.
const cacheAfter = 32 << 10

// cacheVersion changes with what a digest makes of events.
const cacheVersion = 2

// Facts is what a log's lines come to.
type Facts struct {
	Version int `json:"v"`
	// Offset is how much of the log they cover, and TailHash tells that log from another.
	Offset   int64  `json:"offset"`
	TailHash string `json:"tail"`

	Digest   digest.Digest `json:"digest"`
	Baseline *Baseline     `json:"baseline,omitempty"`
	Changes  *Changes      `json:"changes,omitempty"`
	Status   *Status       `json:"status,omitempty"`
	// Damaged counts the lines that could not be read.
	Damaged int `json:"damaged,omitempty"`
}

// Add takes the next line.
func (f *Facts) Add(line Line) {
	switch {
	case line.Event != nil:
		f.Digest.AddTrimmed(*line.Event)
	case line.Baseline != nil:
		f.Baseline = line.Baseline
	case line.Git != nil:
		f.Changes = line.Git
	case line.Status != nil:
		f.Status = line.Status
	}
}

// Fold returns the facts of a log: those in its cache, and the lines past that.
func Fold(path, cache string) (*Facts, error) { return FoldCaching(path, cache, cacheAfter) }

// FoldCaching is Fold that renews the cache only once that is some bytes behind.
func FoldCaching(path, cache string, behind int64) (*Facts, error) {
	file, info, err := sys.Open(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_, length, err := lastCheckpoint(file, info.Size())
	if err != nil {
		return nil, err
	}
	facts := &Facts{}
	if length > cacheAfter {
		err := store.ReadVersion(cache, cacheVersion, facts)
		fits := facts.Version == cacheVersion && facts.Offset <= length && facts.TailHash == sys.TailHash(file, facts.Offset)
		if err != nil || !fits {
			facts = &Facts{}
		}
	}
	from := facts.Offset
	damaged, err := readLines(file, from, length, facts.Add)
	facts.Damaged += damaged
	facts.Offset = length
	if err == nil && length-from > behind {
		facts.store(file, cache)
	}
	return facts, err
}

func (f *Facts) store(log *os.File, cache string) {
	f.Version = cacheVersion
	f.TailHash = sys.TailHash(log, f.Offset)
	_ = sys.Swap(cache, codec.Append(nil, f)) // without it, the log is read again
}

// Store makes the facts the cache of a copy of their log, unless that has one which is at most some bytes behind.
func (f Facts) Store(path, cache string, behind int64) {
	file, info, err := sys.Open(path, os.O_RDONLY)
	if err != nil {
		return
	}
	defer file.Close()
	f.Offset = info.Size()
	f.Baseline = nil
	if covered := agent.Count(sys.Head(cache, 64), "offset"); f.Offset-covered > behind/8 {
		f.store(file, cache)
	}
}

// Resolved returns a copy of the digest that is ready to read, with all that a status adds to the events.
func (f *Facts) Resolved(status Status) *digest.Digest {
	d := f.Digest.Clone()
	for _, e := range status.Unfinished {
		d.AddTrimmed(e)
	}
	roots := []string{status.Root}
	// The agent records paths as the user spelled them, perhaps through a symlink.
	if below, inside := repo.Within(status.Root, repo.Resolve(d.Dir)); inside && d.Dir != "" {
		roots = append(roots, strings.TrimSuffix(d.Dir, "/"+below))
	}
	var git *digest.Git
	if f.Changes != nil {
		git = &f.Changes.Git
	}
	d.Resolve(roots, git)
	return d
}
