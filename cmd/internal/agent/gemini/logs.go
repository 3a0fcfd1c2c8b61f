package gemini

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Transcripts implements [agent.Agent].
func (a *Agent) Transcripts(q agent.Query) (found []agent.Transcript) {
	switch {
	case q.Parent != "":
		return ofSubagents(q.Parent, q.Session)
	case q.Beside != "":
		return best(inDir(filepath.Dir(q.Beside), ""))
	}
	folders, _ := os.ReadDir(a.projectsDir()) // none, if it cannot be read
	for _, folder := range folders {
		launchDir := a.launchDir(folder.Name(), q.Root)
		if _, below := repo.Within(q.Root, launchDir); q.Root != "" && !below {
			continue
		}
		for _, t := range inDir(filepath.Join(a.projectsDir(), folder.Name(), "chats"), q.Session) {
			t.Dir = launchDir
			t.Exact = launchDir == q.Root && q.Root != ""
			found = append(found, t)
		}
	}
	return best(found)
}

// launchDir returns the project that a folder is for. An old one is named by a hash, which can only be tried against root.
func (a *Agent) launchDir(folder, root string) string {
	if dir := bytes.TrimSpace(sys.Head(filepath.Join(a.projectsDir(), folder, ".project_root"), 4<<10)); len(dir) > 0 {
		return repo.Resolve(string(dir))
	}
	if hash := sha256.Sum256([]byte(root)); hex.EncodeToString(hash[:]) == folder {
		return root
	}
	return ""
}

// inDir returns a folder's logs, or those of one session. A name holds only the start of the id.
func inDir(dir, session string) (found []agent.Transcript) {
	files, _ := os.ReadDir(dir) // none, if it cannot be read
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), "l")
		if !strings.HasPrefix(name, "session-") || !strings.HasSuffix(name, text.Head(session, 8)+".json") {
			continue
		}
		path := filepath.Join(dir, file.Name())
		info, err := file.Info()
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		id := field(sys.Head(path, 512), "sessionId")
		if agent.ValidID(id) && (session == "" || id == session) {
			found = append(found, agent.Transcript{Session: id, Path: path, Size: info.Size(), Modified: info.ModTime()})
		}
	}
	return found
}

// best keeps one file for each session. A resume leaves a stub, and an upgrade copies and converts old logs.
func best(all []agent.Transcript) []agent.Transcript {
	const stub = 1 << 10
	goesOn := func(t agent.Transcript) int {
		if filepath.Ext(t.Path) == ".jsonl" && t.Size > stub {
			return 1
		}
		return 0
	}
	slices.SortFunc(all, func(a, b agent.Transcript) int {
		return cmp.Or(cmp.Compare(a.Session, b.Session), goesOn(b)-goesOn(a), cmp.Compare(b.Size, a.Size), len(b.Dir)-len(a.Dir))
	})
	return agent.NewestFirst(slices.CompactFunc(all, func(a, b agent.Transcript) bool { return a.Session == b.Session }))
}

func ofSubagents(parent, session string) (found []agent.Transcript) {
	if !agent.ValidID(session) {
		return nil
	}
	dir := filepath.Join(filepath.Dir(parent), session)
	files, _ := os.ReadDir(dir) // most sessions have none
	for _, file := range files {
		if file.Type().IsRegular() && filepath.Ext(file.Name()) == ".jsonl" {
			found = append(found, agent.Transcript{Session: file.Name(), Path: filepath.Join(dir, file.Name())})
		}
	}
	return found
}
