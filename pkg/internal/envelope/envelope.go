// Package envelope names the lines of a handoff document that carry meaning.
// They are shared with claude-code-handoff and can never change.
package envelope

import (
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Whole lines.
const (
	Begin           = "<!-- HANDOFF_BIND_BEGIN -->"
	End             = "<!-- HANDOFF_BIND_END -->"
	Placeholder     = "<!-- HANDOFF_PLACEHOLDER: keep until /handoff replaces this block -->"
	PinHeading      = "## 📌 Pinned — carried forward every handoff"
	VerifyHeading   = "## Verify state matches reality"
	ObservedHeading = "## Observed"
	RulesHeading    = "## Rules (fences — carried into the next session)"
	NotesHeading    = "## Notes from this session"
)

// Starts of lines.
const (
	Root            = "<!-- HANDOFF_ROOT: "
	Writer          = "<!-- HANDOFF_WRITER: "
	Meta            = "<!-- HANDOFF_META: "
	Trailer         = "<!-- HANDOFF_HMAC: "
	SkeletonTrailer = "<!-- HANDOFF_SKEL_HMAC: "
	Generated       = "**Generated:** "
	RepoHeading     = "## Repo: "
)

// WriterLine names the session that wrote a document, and when.
func WriterLine(session string, t time.Time) string {
	return Writer + "sid=" + session + " t=" + strconv.FormatInt(t.Unix(), 10) + " -->"
}

// Lines splits on LF alone: a CR is part of its line, and so of what is signed.
func Lines(doc string) []string {
	if doc == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(doc, "\n"), "\n")
}

// Sum returns the 64 hex digits of a well-formed trailer with the given prefix, or nothing.
func Sum(line, prefix string) string {
	rest, ok := strings.CutPrefix(line, prefix)
	if !ok {
		return ""
	}
	sum, ok := strings.CutSuffix(strings.TrimRight(rest, " \t\v\f\r"), " -->")
	if !ok || len(sum) != 64 || !text.IsHex(sum) {
		return ""
	}
	return sum
}

// IsTrailer reports whether line is a well-formed trailer of either kind.
func IsTrailer(line string) bool {
	return Sum(line, Trailer) != "" || Sum(line, SkeletonTrailer) != ""
}
