package home

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Labels are the named copies of Notes.
type Labels struct{ home Home }

// Labels returns those in this home.
func (h Home) Labels() Labels { return Labels{h} }

// ValidLabel reports whether slug can name a file among the labels, and nothing outside them.
func ValidLabel(slug string) bool {
	if len(slug) > 80 || !text.Only(slug, "._-") {
		return false
	}
	return text.IsAlnum(slug[0]) && !strings.Contains(slug, "..")
}

// Path names a label's file.
func (l Labels) Path(slug string) string { return l.home.Path("handovers", slug+".md") }

// Slugs returns the slugs, the most recently written first.
func (l Labels) Slugs() (slugs []string) {
	files, _ := os.ReadDir(l.home.Path("handovers")) // none, if it cannot be read
	modified := map[string]time.Time{}
	for _, file := range files {
		slug := text.Between(file.Name(), "", ".md")
		if info, err := file.Info(); err == nil && info.Mode().IsRegular() && ValidLabel(slug) {
			slugs = append(slugs, slug)
			modified[slug] = info.ModTime()
		}
	}
	slices.SortFunc(slugs, func(a, b string) int { return modified[b].Compare(modified[a]) })
	return slugs
}

// Save writes content under slug, or slug-2, slug-3 if that is taken, and returns the path.
func (l Labels) Save(slug, content string) (path string, err error) {
	err = l.locked(func(dir string) error {
		path = store.FreeName(filepath.Join(dir, slug), "-", 1)
		return sys.Replace(path, dir, []byte(content), 0o600)
	})
	return path, err
}

// Edit rewrites a label.
func (l Labels) Edit(slug string, edit func(string) (string, error)) error {
	return l.locked(func(dir string) error {
		content, _, err := sys.Read(l.Path(slug), store.MaxDocument)
		if err == nil {
			content, err = edit(content)
		}
		if err != nil {
			return err
		}
		return sys.Replace(l.Path(slug), dir, []byte(content), 0o600)
	})
}

func (l Labels) locked(write func(dir string) error) error {
	dir := l.home.Path("handovers")
	if err := errors.Join(sys.MakeDirs(dir), sys.MakeDirs(l.home.Path("handoff"))); err != nil {
		return fmt.Errorf("cannot keep labels: %w", err)
	}
	unlock, err := sys.Lock(l.home.Path("handoff", "labels.lock"), 10*sys.ShortWait)
	if err != nil {
		return err
	}
	defer unlock()
	return write(dir)
}
