package project

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// identity is which clone and project a checkout is. It is looked up once, and shared with the main checkout.
type identity struct {
	once  sync.Once
	clone *home.Clone
	err   error
}

// Clone returns the record of this copy of the project, which is made at first sight.
// It fails if there is none and the home directory cannot be written to.
func (p *Project) Clone() (*home.Clone, error) {
	p.identity.once.Do(func() { p.identity.clone, p.identity.err = findClone(p) })
	return p.identity.clone, p.identity.err
}

// Archive returns the project's part of the archive.
func (p *Project) Archive() (archive.Project, error) {
	clone, err := p.Clone()
	if err != nil {
		return archive.Project{}, err
	}
	return archive.At(p.Home).Project(clone.Project), nil
}

func readID(path string) string {
	id, _, _ := sys.Read(path, 1<<10) // none, if it cannot be read
	return strings.TrimSpace(id)
}

func findClone(p *Project) (*home.Clone, error) {
	if clone, err := p.Home.Clone(readID(p.Store.MarkPath())); err != nil || isHere(p, clone) {
		return clone, err
	}
	unlock, err := store.LockDir(p.Home.CloneDir(""))
	if err != nil {
		return nil, err
	}
	defer unlock()
	clone, err := identify(p)
	if err != nil {
		return nil, err
	}
	if isHere(p, clone) && readID(p.Store.MarkPath()) == clone.ID {
		return clone, nil // another process has just done it
	}
	clone.Root = p.Store.Main
	clone.InGit = p.Store.InGit()
	markErr := p.Store.Mark(clone.ID)
	clone.Mark = p.Store.MarkPath()
	if markErr != nil {
		clone.Mark = "" // it cannot be written to, so only its path says which it is
	}
	return clone, errors.Join(clone.Save(), sys.Swap(p.Store.RootRecordPath(), []byte(clone.ID+"\n")))
}

// isHere goes by where the mark is, which is the same for all worktrees, even those of a bare clone.
func isHere(p *Project, clone *home.Clone) bool {
	return clone != nil && clone.Mark != "" && sys.Same(clone.Mark, p.Store.MarkPath())
}

// identify tells a clone that has moved, or lost its mark, from a copy and from a new one.
func identify(p *Project) (*home.Clone, error) {
	marked, err := p.Home.Clone(readID(p.Store.MarkPath()))
	if err != nil || isHere(p, marked) {
		return marked, err
	}
	if marked != nil && readID(marked.Mark) != marked.ID {
		return marked, p.Main().Store.InheritLedger(marked.Root)
	}
	// A repository without the mark is a new one, whatever stood at this path before.
	last, err := p.Home.Clone(readID(p.Store.RootRecordPath()))
	if err != nil {
		return nil, err
	}
	if last != nil && sys.Same(last.Root, p.Store.Main) {
		if !last.InGit || last.Mark == "" {
			return last, nil
		}
	}
	clone := &home.Clone{ID: home.NewID()}
	clone.Dir = p.Home.CloneDir(clone.ID)
	clone.Project, err = findProject(p)
	return clone, err
}

// findProject returns the id of the project that a new clone belongs to, which may be new too.
func findProject(p *Project) (id string, err error) {
	all := archive.At(p.Home)
	origin := p.Git.Origin()
	for _, known := range all.Projects() {
		if info := known.Info(); info.Origin.Same(origin) {
			if known.Count() > 0 {
				p.Report.Tellf("this checkout now shares the history of %s (%s); rules are not shared",
					text.Line(info.Name), text.Count(known.Count(), "session"))
			}
			return known.ID, nil
		}
	}
	id = home.NewID()
	return id, all.Project(id).SetInfo(archive.Info{Name: filepath.Base(p.Store.Main), Origin: origin})
}

// RefreshOrigin records a first commit or a first remote, which other clones are known by.
// It asks git only if one is missing and git's files have changed.
func (p *Project) RefreshOrigin(project archive.Project) {
	info := project.Info()
	config, _, _ := sys.Read(filepath.Join(p.Store.CommonDir, "config"), 1<<20) // outside git there is none
	gainedRemote := info.Origin.Remote == "" && strings.Contains(config, "[remote ")
	gainedCommit := len(info.Origin.RootCommits) == 0 && !info.Origin.Shallow && text.IsHex(p.Store.LooseHead())
	if p.Store.InGit() && (gainedRemote || gainedCommit) {
		_ = project.SetInfo(archive.Info{Name: filepath.Base(p.Store.Main), Origin: p.Git.Origin()}) // it is tried again next time
	}
}

// IsAt reports whether a clone is still where it was last seen.
func IsAt(clone *home.Clone) bool { return clone.Mark == "" || readID(clone.Mark) == clone.ID }
