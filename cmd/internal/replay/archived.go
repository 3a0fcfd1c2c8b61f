package replay

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// KnownSessions returns the ids of the project's sessions, archived ones included.
func KnownSessions(p *project.Project, states journal.States) (ids []string) {
	for _, state := range states {
		ids = append(ids, state.ID)
	}
	if all, err := p.Archive(); err == nil {
		ids = append(ids, all.Sessions()...)
	}
	return ids
}

// Complete returns the one of names that starts with prefix, or prefix itself if there is none.
func Complete(prefix string, names []string) (string, error) {
	const shortest = 4 // less is too easily a slip, or a number in a list
	if len(prefix) < shortest || slices.Contains(names, prefix) {
		return prefix, nil
	}
	matches := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	slices.Sort(matches)
	matches = slices.Compact(matches)
	switch len(matches) {
	case 0:
		return prefix, nil
	case 1:
		return matches[0], nil
	}
	return "", fmt.Errorf("%q begins %d ids, such as %s and %s; give more of it", prefix, len(matches), matches[0], matches[1])
}

// kept reads what we kept of a session as if it were the agent's transcript.
type kept struct {
	agent.Agent
	each func(visit func(transcript.Event)) error
}

func (kept) Transcripts(agent.Query) []agent.Transcript { return nil }

func (k kept) Read(r io.Reader, c *transcript.Cursor, visit func(transcript.Event) bool) error {
	going := true
	err := k.each(func(e transcript.Event) {
		if going && e.Kind == transcript.Result && e.Tool.Input == "" {
			going = visit(callOf(e))
		}
		going = going && visit(redact.Event(e))
	})
	size, _ := io.Copy(io.Discard, r) // all of the file has been read
	c.Offset += size
	return err
}

// callOf makes up for the call, which the archive leaves out since the result says it all.
func callOf(result transcript.Event) transcript.Event {
	tool := *result.Tool
	tool.Outcome = ""
	tool.Input = cmp.Or(tool.Command, tool.Path, tool.Subject)
	result.Kind = transcript.Call
	result.Text = ""
	result.Tool = &tool
	return result
}

// findKept returns a session whose transcript is gone, from the archive or else from its dump.
func findKept(p *project.Project, id string) (Source, bool) {
	record.CloseEnded(p)
	if all, err := p.Archive(); err == nil && all.HasSummary(id) {
		path := all.SessionPath(id)
		return Source{ID: id, Path: path, Kept: true, Agent: kept{p.Agent, func(visit func(transcript.Event)) error {
			_, err := archive.Read(path, 0, func(line archive.Line) {
				if line.Event != nil {
					visit(*line.Event)
				}
			})
			return err
		}}}, true
	}
	path := dump.Path(p.Store, id)
	return Source{ID: id, Path: path, Kept: true, Agent: kept{p.Agent, func(visit func(transcript.Event)) error {
		dump.Replay(path, visit)
		return nil
	}}}, dump.Exists(p.Store, id)
}
