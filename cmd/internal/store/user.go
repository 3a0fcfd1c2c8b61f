package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/claudecode"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// MaxNotes bounds Notes, and any other tool's handoff.
const MaxNotes = 1 << 20

// User is the state that belongs to no one project: session roots, drafts and labels.
type User struct{ env claudecode.Env }

// OpenUser touches nothing on disk.
func OpenUser(env claudecode.Env) User { return User{env} }

const rootHeader = "v=1\n"

// markersDir holds each session's root, and what it has been told.
func (u User) markersDir() string { return u.env.UserDir("handoff", "sessions") }

func (u User) rootPath(id string) string { return filepath.Join(u.markersDir(), id) }

// RootOf returns the root that a session's hooks last saw, or nothing.
func (u User) RootOf(id string) string {
	content, _, _ := sys.Read(u.rootPath(id), 16<<10) // unknown if unreadable
	return between(content, rootHeader, "\n")
}

// SetRoot lets a session's commands find its project from any directory.
func (u User) SetRoot(id, root string) error {
	if err := makeDir(u.markersDir(), anyDepth); err != nil {
		return err
	}
	// A torn write lacks the closing line feed, and reads as unknown.
	return os.WriteFile(u.rootPath(id), []byte(rootHeader+root+"\n"), 0o600)
}

// MarkTold notes that a session's user has been given a notice, and reports whether it is news.
func (u User) MarkTold(id, notice string) (first bool) {
	_ = makeDir(u.markersDir(), anyDepth) // if the marker cannot be kept, the user is told again
	marker, err := os.OpenFile(filepath.Join(u.markersDir(), "told."+text.Hash(id+notice)), os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		marker.Close()
	}
	return !errors.Is(err, os.ErrExist)
}

// DraftsDir is where the model may write with no prompt.
func (u User) DraftsDir() string {
	return filepath.Join(cmp.Or(u.env.Home, os.DevNull), ".cache", "handoff", "drafts")
}

// MakeDraftsDir creates it before the client can, which would leave it open to others.
func (u User) MakeDraftsDir() error { return makeDir(u.DraftsDir(), anyDepth) }

// DraftPath names a session's draft.
func (u User) DraftPath(id string) string { return filepath.Join(u.DraftsDir(), id+".md") }

// Drafts returns the sessions that have one.
func (u User) Drafts() (ids []string) {
	files, _ := os.ReadDir(u.DraftsDir()) // none, if it cannot be read
	for _, file := range files {
		if id := between(file.Name(), "", ".md"); claudecode.ValidID(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// ValidLabel reports whether slug can name a file among the labels, and nothing outside them.
func ValidLabel(slug string) bool {
	return len(slug) <= 80 && text.Only(slug, "._-") && text.IsAlnum(slug[0]) && !strings.Contains(slug, "..")
}

// LabelPath names a label's file.
func (u User) LabelPath(slug string) string { return u.env.UserDir("handovers", slug+".md") }

// Labels returns the slugs, the most recently written first.
func (u User) Labels() (slugs []string) {
	files, _ := os.ReadDir(u.env.UserDir("handovers")) // none, if it cannot be read
	modified := map[string]time.Time{}
	for _, file := range files {
		slug := between(file.Name(), "", ".md")
		if info, err := file.Info(); err == nil && info.Mode().IsRegular() && ValidLabel(slug) {
			slugs, modified[slug] = append(slugs, slug), info.ModTime()
		}
	}
	slices.SortFunc(slugs, func(a, b string) int { return modified[b].Compare(modified[a]) })
	return slugs
}

// SaveLabel writes content under slug, or slug-2, slug-3 if that is taken, and returns the path.
func (u User) SaveLabel(slug, content string) (path string, err error) {
	err = u.withLabels(func(dir string) error {
		path = freeName(filepath.Join(dir, slug), "-", 1)
		return sys.Replace(path, dir, []byte(content), 0o600)
	})
	return path, err
}

// EditLabel rewrites a label.
func (u User) EditLabel(slug string, edit func(string) string) error {
	return u.withLabels(func(dir string) error {
		content, _, err := sys.Read(u.LabelPath(slug), maxDocument)
		if err != nil {
			return err
		}
		return sys.Replace(u.LabelPath(slug), dir, []byte(edit(content)), 0o600)
	})
}

func (u User) withLabels(write func(dir string) error) error {
	dir := u.env.UserDir("handovers")
	if err := errors.Join(makeDir(dir, anyDepth), makeDir(u.env.UserDir("handoff"), anyDepth)); err != nil {
		return fmt.Errorf("cannot keep labels: %w", err)
	}
	unlock, err := sys.Lock(u.env.UserDir("handoff", "labels.lock"), 10*sys.ShortWait)
	if err != nil {
		return err
	}
	defer unlock()
	return write(dir)
}
