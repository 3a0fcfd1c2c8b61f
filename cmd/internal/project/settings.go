package project

import "github.com/handoff-toolkit/handoff/cmd/internal/meter"

// Settings are the HANDOFF_* variables. A project can set them, so none is trusted.
type Settings struct {
	Disable, Debug, AllowAgents bool
	StdinTimeout                int64
	Anchor                      string
	FollowWorktree              bool

	HistoryKeep                          int64
	OverwriteGuard, SkipReasons          string
	PinnedFile, SystemLog                string
	InflightDirs                         string
	SubstrateName, SubstrateInflightDirs string

	// Archive can only keep a session out. No variable turns the archive on.
	Archive bool

	SecretFile   string
	TrustDisable bool

	Load                            string
	MaxBytes                        int64
	DisableFallback, DisableRecover bool

	Meter             meter.Config
	StatuslineTimeout int64

	BackupDir, RecoverTranscript string

	Model        string
	ForceSymlink bool

	// Invalid holds a warning for each variable that fell back to its default.
	Invalid []string
}
