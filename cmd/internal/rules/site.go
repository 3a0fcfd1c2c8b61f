package rules

import (
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Site is a checkout, as far as its rules go.
type Site struct {
	Store  *store.Store
	Git    *store.Git
	Home   home.Home
	Report sys.Reporter
	Now    time.Time
	// Archive leads to the checkout's record, and to what other machines have sent.
	Archive func() (archive.Project, error)
	// Main returns the main checkout of a linked worktree.
	Main func() *Site
	// Command spells one of our tools as the model must type it.
	Command func(tool string) string

	PinnedFile, SecretFile string
	TrustDisable           bool
	// IsHook and Unattended say who would hear a notice.
	IsHook, Unattended bool
}

func (p *Site) checkout() (*policy.Checkout, error) {
	all, err := p.Archive()
	if err != nil {
		return nil, err
	}
	return all.Own(), nil
}
