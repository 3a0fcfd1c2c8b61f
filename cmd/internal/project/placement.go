package project

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// keepFromShipping takes the handoffs out of the project if they would ship from there, and reports whether they would.
func (p *Project) keepFromShipping() (outside bool) {
	why, err := p.Store.KeepOutside()
	if why == "" {
		_ = p.Store.HideFromPackagers() // a project that cannot be written to gets none of our files
		return false
	}
	if err == nil && p.holdsOnlyOurs(store.CurrentPath, store.HistoryPath) {
		err = p.Store.MoveDocuments(p.Limits.Timeout)
		p.Store.Tidy()
	}
	isHeard := p.Hook.Event != agent.SessionEnd && !p.Env.Unattended
	if err != nil && !sys.Forbidden(err) {
		p.Report.TellOnce("handoffs could not be moved out of the project: " + err.Error())
	} else if isHeard && p.Store.MarkTold(why) {
		p.Report.Tellf("handoffs and dumps are now kept outside the project, in %s, because %s", text.Path(p.Store.FallbackDir()), why)
	}
	return true
}

// holdsOnlyOurs reports whether some of our paths can be moved: a clone has supplied none, and no link leads elsewhere.
func (p *Project) holdsOnlyOurs(names ...string) bool {
	return !p.Store.LinkInTheWay() && !slices.ContainsFunc(names, func(name string) bool {
		info, err := os.Lstat(filepath.Join(p.Store.Root, name))
		return (err == nil && info.Mode()&fs.ModeSymlink != 0) || p.Git.Tracking().Tracked(name)
	})
}

// PlaceFiles decides at a start where the project's files are kept, and moves them there.
func (p *Project) PlaceFiles() {
	if p.Store.Linked() {
		p.Main().placeFiles()
	}
	p.placeFiles()
	p.Store.Reopen()
	p.KeepSessionsPrivate()
}

func (p *Project) placeFiles() {
	wasOutside := p.Store.KeptOutside()
	isOutside := p.keepFromShipping()
	var err error
	if wasOutside && !isOutside {
		err = p.Store.ComeBack()
		if why, unknown := p.whyNotPrivate(); err == nil && why == "" && unknown == nil {
			err = p.Store.MoveDocuments(p.Limits.Timeout)
		}
	}
	isOrWasOutside := wasOutside || isOutside
	mayTidy := err == nil && isOrWasOutside && !p.Store.Linked()
	if mayTidy && p.holdsOnlyOurs(store.SessionsPath) {
		err = p.Store.MoveSessions(p.Limits.Timeout)
		p.Store.Tidy()
	}
	if err != nil && !sys.Forbidden(err) {
		p.Report.TellOnce("the project's files could not be moved: " + err.Error())
	}
}
