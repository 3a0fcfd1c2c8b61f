package search

import (
	"cmp"
	"maps"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/search/index"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// batchBytes bounds how much of the archive is held in memory on its way to the index.
const batchBytes = 1 << 20

// outdated is a session whose file is not as it was indexed.
type outdated struct {
	id   string
	size int64 // 0 if the file is gone
}

func (s *Searcher) findOutdated(ix *index.Index, in map[string]archive.Folder) (all []outdated) {
	sizes := map[string]int64{}
	for id := range ix.Sessions {
		sizes[id] = 0
	}
	for id, folder := range in {
		sizes[id] = sys.Size(folder.SessionPath(id)) + int64(len(s.unstored[id].Lines))
	}
	maps.DeleteFunc(sizes, func(id string, size int64) bool { return ix.Sessions[id].Size == size })
	for _, id := range slices.Sorted(maps.Keys(sizes)) {
		all = append(all, outdated{id, sizes[id]})
	}
	return all
}

// update indexes the sessions whose files have changed, and empties those whose files are gone.
func (s *Searcher) update(ix *index.Index, in map[string]archive.Folder) error {
	all := s.findOutdated(ix, in)
	var total int64
	for _, o := range all {
		total += o.size
	}
	advance := s.Progress("indexing", total)
	written := func() error { return nil }
	for rest := all; len(rest) > 0; {
		batch, bytes := s.readBatch(in, rest) // while the batch before it is written
		rest = rest[len(batch):]
		if err := written(); err != nil {
			return err
		}
		written = sys.Begin(func() error {
			defer advance(bytes)
			return ix.Update(batch)
		})
	}
	if err := cmp.Or(written(), ix.FindCopies()); err != nil {
		return err
	}
	if len(all) > max(8, len(ix.Sessions)/4) {
		return ix.Tidy()
	}
	return nil
}

// readBatch reads sessions from the start of all, one at least.
func (s *Searcher) readBatch(in map[string]archive.Folder, all []outdated) (batch []index.Entry, bytes int64) {
	for _, o := range all {
		session, err := s.read(in[o.id], o.id)
		if err != nil && o.size > 0 {
			s.Project.Report.Warnf("session %s is not searched: %v", o.id, err)
		}
		batch = append(batch, session.entry(o.size))
		bytes += o.size
		if bytes >= batchBytes {
			break
		}
	}
	return batch, bytes
}
