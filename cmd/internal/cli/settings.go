package cli

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/peterbourgon/ff/v3"

	"github.com/handoff-toolkit/handoff/cmd/internal/meter"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const unlimited = 1 << 40

func readSettings(s *project.Settings) error {
	v := variables{settings: s}
	if slices.ContainsFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "HANDOFF_") }) {
		v.set = flag.NewFlagSet("", flag.ContinueOnError)
	}
	v.toggle("disable", &s.Disable, false)
	v.toggle("debug", &s.Debug, false)
	v.toggle("hooks-allow-agents", &s.AllowAgents, false)
	v.toggle("hooks-follow-worktree", &s.FollowWorktree, true)
	v.number("stdin-timeout", &s.StdinTimeout, 2, 1, 9999)
	v.choice("anchor", &s.Anchor, "toplevel common")

	v.number("history-keep", &s.HistoryKeep, 5, 0, unlimited)
	v.choice("overwrite-guard", &s.OverwriteGuard, "block warn off")
	v.words("sessionend-skip-reasons", &s.SkipReasons, "resume")
	v.words("pinned-file", &s.PinnedFile, store.PinPath)
	v.words("systemlog-file", &s.SystemLog, "SYSTEM_LOG.md")
	v.words("inflight-dirs", &s.InflightDirs, "docs")
	v.words("substrate-name", &s.SubstrateName, "")
	v.words("substrate-inflight-dirs", &s.SubstrateInflightDirs, "")
	v.toggle("archive", &s.Archive, true)
	v.words("secret-file", &s.SecretFile, "")
	v.toggle("trust-disable", &s.TrustDisable, false)

	v.choice("load", &s.Load, "always once")
	v.number("ss-max-bytes", &s.MaxBytes, -1, 0, unlimited)
	v.toggle("ss-disable-fallback", &s.DisableFallback, false)
	v.toggle("ss-disable-recover", &s.DisableRecover, false)

	v.meter(&s.Meter)
	v.number("statusline-timeout", &s.StatuslineTimeout, 2, 1, 9999)
	v.words("backup-dir", &s.BackupDir, "")
	v.words("projects-dir", new(string), "") // package claudecode reads it
	v.words("recover-transcript", &s.RecoverTranscript, "")
	v.words("model", &s.Model, "")
	v.toggle("force-symlink", &s.ForceSymlink, false)

	if v.set == nil {
		return nil
	}
	// ff takes an empty variable for an unset one, but this one then skips no reason.
	if reasons, set := os.LookupEnv("HANDOFF_SESSIONEND_SKIP_REASONS"); set {
		s.SkipReasons = reasons
	}
	return ff.Parse(v.set, nil, ff.WithEnvVarPrefix("HANDOFF"))
}

func (v variables) meter(m *meter.Config) {
	v.number("ctx-threshold-pct", &m.Threshold, 40, 0, 100)
	v.number("ctx-step-pct", &m.Step, 10, 0, 100)
	v.number("ctx-max-flags", &m.MaxNudges, 0, 0, unlimited)
	v.number("ctx-threshold-tokens", &m.ThresholdTokens, 100_000, 0, unlimited)
	v.number("ctx-cooldown-kb", &m.CooldownKB, 100, 0, unlimited)
	v.number("ctx-cooldown-tokens", &m.CooldownTokens, 0, 0, unlimited)
	v.number("ctx-window-tokens", &m.Window, 0, 1, unlimited)
	v.number("ctx-sl-max-age-secs", &m.MaxAgeSeconds, 900, 0, 1<<30)
	v.choice("ctx-reminder-mode", &m.Mode, "suggest act")
	v.toggle("ctx-no-statusline", &m.NoStatusline, false)
	v.toggle("ctx-no-desktop-mode", &m.NoDesktopMode, false)
	v.number("fences-reinject-kb", &m.ReinjectKB, 200, 0, unlimited)
	v.number("health-prompts", &m.HealthPrompts, 3, 2, unlimited)
	v.toggle("auto-notes", &m.AutoNotes, true)
	v.toggle("no-health-warn", &m.NoHealthWarning, false)
	v.define("ctx-1m-model-regex", "a POSIX regular expression", func(value string) bool {
		pattern, err := regexp.CompilePOSIX(value)
		if err == nil {
			m.Is1M = pattern.MatchString
		}
		return err == nil
	})
}

// variables registers setters that never fail: one error would stop ff reading the rest.
type variables struct {
	set      *flag.FlagSet // nil if no variable is set, which is usual and leaves only the defaults to fill in
	settings *project.Settings
}

func (v variables) define(name, want string, set func(string) bool) {
	if v.set == nil {
		return
	}
	v.set.Func(name, "", func(value string) error {
		if set(value) {
			return nil
		}
		instead := "using the default"
		if name == "history-keep" {
			// Whatever was meant, it was not to delete history at the default rate.
			instead = "pruning nothing"
			v.settings.HistoryKeep = 0
		}
		variable := "HANDOFF_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		v.settings.Invalid = append(v.settings.Invalid,
			fmt.Sprintf("%s=%q is invalid (want %s); %s", variable, text.Head(value, 40), want, instead))
		return nil
	})
}

func (v variables) words(name string, to *string, initial string) {
	*to = initial
	v.define(name, "", func(value string) bool { *to = value; return true })
}

func (v variables) toggle(name string, to *bool, initial bool) {
	*to = initial
	v.define(name, "1 or 0", func(value string) bool {
		if value != "1" && value != "0" {
			return false
		}
		*to = value == "1"
		return true
	})
}

// choice takes the first option as the default.
func (v variables) choice(name string, to *string, options string) {
	*to, _, _ = strings.Cut(options, " ")
	v.define(name, "one of: "+options, func(value string) bool {
		value = strings.ToLower(strings.TrimSpace(value))
		if !text.InList(options, value) {
			return false
		}
		*to = value
		return true
	})
}

func (v variables) number(name string, to *int64, initial, least, most int64) {
	*to = initial
	v.define(name, "a whole number in range, with no unit", func(value string) bool {
		n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
		if err != nil || n < least || n > most {
			return false
		}
		*to = n
		return true
	})
}
