// Package home keeps the files that belong to no one project: the key, drafts, labels and
// each session's root. Start at [Find].
package home

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Home is the user's directories. A project's settings can move neither UserHome nor Dir.
type Home struct {
	UserHome string
	// Dir holds our files for every agent: CLAUDE_CONFIG_DIR, else ~/.claude.
	Dir string
	// CustomDir reports that CLAUDE_CONFIG_DIR is set, or was at the install.
	CustomDir bool
	// BashHome is CLAUDE_HOME, which only the bash tool knew. A project's settings can set it.
	BashHome string
}

// Find reads the process's environment. It writes nothing.
func Find() Home {
	h := Home{Dir: os.Getenv("CLAUDE_CONFIG_DIR"), BashHome: os.Getenv("CLAUDE_HOME")}
	h.UserHome, _ = os.UserHomeDir() // with no home, nothing is kept outside the project
	h.CustomDir = h.Dir != ""
	if !h.CustomDir && h.UserHome != "" {
		h.Dir = filepath.Join(h.UserHome, ".claude")
	}
	if !h.CustomDir {
		h.followProgram()
	}
	return h
}

// Marker lies beside the programs if CLAUDE_CONFIG_DIR chose their place. Other agents do not pass that variable on.
const Marker = "handoff.home"

// followProgram uses the directory that this program was installed to.
func (h *Home) followProgram() {
	program := os.Args[0]
	if !filepath.IsAbs(program) {
		program, _ = os.Executable() // unknown is not marked
	}
	bin := filepath.Dir(program)
	if filepath.IsAbs(bin) && filepath.Dir(bin) != h.Dir && sys.Exists(filepath.Join(bin, Marker)) {
		h.Dir = filepath.Dir(bin)
		h.CustomDir = true
	}
}

// Path names something in Dir. With no home it names a path that cannot exist, so that nothing
// lands in the working directory.
func (h Home) Path(names ...string) string {
	dir := cmp.Or(h.Dir, filepath.Join(os.DevNull, "HOME is not set"))
	return filepath.Join(append([]string{dir}, names...)...)
}

// Store returns a checkout's files.
func (h Home) Store(checkout repo.Checkout) *store.Store {
	return store.Open(checkout, h.Path("handoff", "projects"))
}

// NewID returns a random id for a checkout or a machine.
func NewID() string { return NewKey()[:16] }

// rootHeader has the version of the session's log, so that a hook knows when that is to be converted.
const rootHeader = "v=2\n"

// markersDir holds each session's root, and what it has been told.
func (h Home) markersDir() string { return h.Path("handoff", "sessions") }

func (h Home) rootPath(id string) string { return filepath.Join(h.markersDir(), id) }

// RootOf returns the root that a session's hooks last saw, or nothing. current means that this release recorded it.
func (h Home) RootOf(id string) (root string, current bool) {
	content, _, _ := sys.Read(h.rootPath(id), 16<<10) // unknown if unreadable
	_, root, _ = strings.Cut(content, "\n")
	return text.Between(root, "", "\n"), strings.HasPrefix(content, rootHeader)
}

// SetRoot lets a session's commands find its project from any directory.
func (h Home) SetRoot(id, root string) error {
	if err := sys.MakeDirs(h.markersDir()); err != nil {
		return err
	}
	// A torn write lacks the closing line feed, and reads as unknown.
	return os.WriteFile(h.rootPath(id), []byte(rootHeader+root+"\n"), 0o600)
}

// ForgetRoot undoes SetRoot. A marker that stays is swept later.
func (h Home) ForgetRoot(id string) { _ = os.Remove(h.rootPath(id)) }

// Sweep deletes the roots and notice marks that no session has touched for a month.
func (h Home) Sweep(now time.Time) {
	sys.Sweep(h.markersDir(), now.AddDate(0, 0, -30), func(string) bool { return true })
}

// MarkTold notes that a session's user has been given a notice, and reports whether it is news.
func (h Home) MarkTold(id, notice string) (first bool) {
	_ = sys.MakeDirs(h.markersDir()) // if the marker cannot be kept, the user is told again
	marker, err := os.OpenFile(filepath.Join(h.markersDir(), "told."+text.Hash(id+notice)), os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		marker.Close()
	}
	return !errors.Is(err, os.ErrExist)
}

// CacheDir holds what is ours and short-lived, or can be made again.
func (h Home) CacheDir() string {
	return filepath.Join(cmp.Or(h.UserHome, os.DevNull), ".cache", "handoff")
}

// DraftsDir is where the model may write with no prompt.
func (h Home) DraftsDir() string { return filepath.Join(h.CacheDir(), "drafts") }

// MakeDraftsDir creates it before the client can, which would leave it open to others.
func (h Home) MakeDraftsDir() error { return sys.MakeDirs(h.DraftsDir()) }

// DraftPath names a session's draft.
func (h Home) DraftPath(id string) string { return filepath.Join(h.DraftsDir(), id+".md") }

// Drafts returns the sessions that have one.
func (h Home) Drafts() (ids []string) {
	files, _ := os.ReadDir(h.DraftsDir()) // none, if it cannot be read
	for _, file := range files {
		if id := text.Between(file.Name(), "", ".md"); agent.ValidID(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Roots returns those that recent sessions ran in.
func (h Home) Roots() (roots []string) {
	for _, id := range sys.Names(h.markersDir()) {
		if root, _ := h.RootOf(id); root != "" {
			roots = append(roots, root)
		}
	}
	return roots
}
