package codex

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Transcripts implements [agent.Agent].
func (a *Agent) Transcripts(q agent.Query) (found []agent.Transcript) {
	if q.Parent != "" {
		return a.ofSubagents(q.Parent, q.Subagents)
	}
	paths := inDir(filepath.Dir(q.Beside))
	if q.Beside == "" {
		paths = a.rollouts()
	}
	for _, path := range paths {
		if !strings.Contains(filepath.Base(path), q.Session) {
			continue
		}
		t, isSession := describe(path)
		_, below := repo.Within(q.Root, t.Dir)
		elsewhere := q.Root != "" && !below
		another := q.Session != "" && t.Session != q.Session
		if isSession && !elsewhere && !another {
			t.Exact = t.Dir == q.Root
			found = append(found, t)
		}
	}
	// A rewind goes on in a new file, which leads back to the old one.
	seen := map[string]bool{}
	return slices.DeleteFunc(agent.NewestFirst(found), func(t agent.Transcript) bool {
		superseded := seen[t.Session]
		seen[t.Session] = true
		return superseded
	})
}

// rollouts returns the files of all projects.
func (a *Agent) rollouts() (paths []string) {
	for _, name := range []string{"sessions", "archived_sessions"} {
		_ = fs.WalkDir(os.DirFS(filepath.Join(a.dir, name)), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && isRollout(entry) {
				paths = append(paths, filepath.Join(a.dir, name, path))
			}
			return nil // most users lack one directory or both
		})
	}
	return paths
}

func inDir(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // none, if it cannot be read
	for _, entry := range entries {
		if isRollout(entry) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

func isRollout(entry fs.DirEntry) bool {
	return entry.Type().IsRegular() && text.Between(strings.TrimSuffix(entry.Name(), compressedSuffix), "rollout-", ".jsonl") != ""
}

// metaOf reads the start of the first record, whose short fields come before its instructions.
func metaOf(path string) []byte {
	file, err := openRollout(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head := make([]byte, 4<<10)
	n, _ := io.ReadFull(file, head) // as much as there is
	_, meta, _ := bytes.Cut(head[:n], []byte(`"payload":`))
	return meta
}
func describe(path string) (t agent.Transcript, isSession bool) {
	info, err := os.Stat(path)
	if err != nil {
		return t, false
	}
	meta := metaOf(path)
	t = agent.Transcript{
		Session:  field(meta, "id"),
		Dir:      field(meta, "cwd"),
		Path:     path,
		Size:     info.Size(),
		Modified: info.ModTime(),
	}
	if t.Dir != "" {
		t.Dir = repo.Resolve(t.Dir)
	}
	return t, agent.ValidID(t.Session) && !isSubagent(meta)
}

// ofThread returns the one of paths that holds a thread, or nothing.
func ofThread(paths []string, id string) string {
	for _, path := range paths {
		if agent.ValidID(id) && strings.HasSuffix(strings.TrimSuffix(path, compressedSuffix), id+".jsonl") {
			return path
		}
	}
	return ""
}

// ofSubagents looks beside the parent and under the day on which each was started, so that a turn's
// hook never lists all sessions.
func (a *Agent) ofSubagents(parent string, ids []string) (found []agent.Transcript) {
	listed := map[string][]string{}
	for _, id := range ids {
		for _, dir := range []string{a.dayOf(id), filepath.Dir(parent)} {
			if _, done := listed[dir]; !done {
				listed[dir] = inDir(dir)
			}
			if path := ofThread(listed[dir], id); path != "" && path != parent {
				found = append(found, agent.Transcript{Session: id, Path: path})
				break
			}
		}
	}
	return found
}

// dayOf returns the directory for a thread, whose id begins with the time.
func (a *Agent) dayOf(id string) string {
	milliseconds, _ := strconv.ParseInt(text.Head(strings.ReplaceAll(id, "-", ""), 12), 16, 64) // 0 names no directory
	return filepath.Join(a.dir, "sessions", time.UnixMilli(milliseconds).Format("2006/01/02"))
}
