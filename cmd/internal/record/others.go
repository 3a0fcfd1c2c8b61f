package record

import (
	"io"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// A transcript may begin with the records of the session that it was forked from.

// OwnRecords tells a session's records from those of others in the same file.
// A transcript in which no record has the session's id is taken as a whole.
type OwnRecords struct {
	// Found means that some record has the session's id.
	Found    bool
	searched bool
}

// Excludes reports whether e, which was read from file, belongs to a session other than id.
func (o *OwnRecords) Excludes(e transcript.Event, id string, a agent.Agent, file io.ReaderAt) bool {
	if e.Session == "" || id == "" {
		return false
	}
	if e.Session == id {
		o.Found = true
		return false
	}
	if !o.Found && !o.searched {
		o.searched = true
		// An error only ends the search.
		_ = a.Read(sys.From(file, e.Offset), &agent.Position{Skim: true}, func(later transcript.Event) bool {
			o.Found = o.Found || later.Session == id
			return !o.Found
		})
	}
	return o.Found
}

// endOfCopy returns where a fork's own records begin. The copied ones carry the fork's id,
// so only their presence in a recent neighbour gives them away.
func endOfCopy(a agent.Agent, fork string) (longest int64) {
	neighbours := a.Transcripts(agent.Query{Beside: fork})
	for _, neighbour := range neighbours[:min(10, len(neighbours))] {
		if neighbour.Path == fork {
			continue
		}
		// A fork of a fork shares less with the session that both began from.
		if end, copied := copiedFrom(a, neighbour.Path, fork); copied {
			longest = max(longest, end)
		}
	}
	return longest
}

func copiedFrom(a agent.Agent, origin, fork string) (end int64, copied bool) {
	inOrigin := map[string]bool{}
	agent.Scan(a, origin, func(e transcript.Event) bool {
		inOrigin[e.Record] = true
		return true
	})
	end = sys.Size(fork)
	agent.Scan(a, fork, func(e transcript.Event) bool {
		if e.Kind == transcript.Request && !inOrigin[e.Record] {
			end = e.Offset
			return false
		}
		if inOrigin[e.Record] && (e.Kind == transcript.Request || e.Kind == transcript.Reply) {
			copied = true
		}
		return true
	})
	return end, copied
}
