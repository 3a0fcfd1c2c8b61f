package repo

import (
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// move is one entry of HEAD's reflog.
type move struct {
	to, message string
	time        int64
}

// moves returns the latest, newest first. It asks git, since the log has several formats and may be switched off.
func (a *Asker) moves() (moves []move) {
	// With no reflog, there are none.
	out, _ := a.checkout.git(a.Context(), "log", "--walk-reflogs", "--max-count=2000", "--no-show-signature",
		"--date=unix", "--format=%H %gd %gs", "HEAD", "--")
	for line := range strings.Lines(out) {
		if parts := strings.SplitN(strings.TrimSpace(line), " ", 3); len(parts) == 3 {
			seconds, _ := strconv.ParseInt(text.Between(parts[1], "HEAD@{", "}"), 10, 64) // git's own output
			moves = append(moves, move{parts[0], parts[2], seconds})
		}
	}
	return moves
}

// LastOn returns the commit at which this checkout last left a branch, if that was after a time.
func (a *Asker) LastOn(branch string, after time.Time) (hash string) {
	moves := a.moves()
	for i, m := range moves {
		leaves := strings.HasPrefix(m.message, "checkout: moving from "+branch+" to ")
		if leaves && m.time >= after.Unix() && i+1 < len(moves) {
			return moves[i+1].to
		}
	}
	return ""
}

// MadeHere returns the subjects of the commits that were made in this checkout since a time, as
// opposed to pulled or checked out. head is the commit that it is at now.
func (a *Asker) MadeHere(head string, since time.Time) (subjects []string) {
	moves := a.moves()
	if len(moves) == 0 || moves[0].to != head {
		return a.neverFetched(since)
	}
	for _, m := range moves {
		action, subject, _ := strings.Cut(m.message, ": ")
		if text.HasAnyPrefix(action, "commit", "cherry-pick", "revert") && m.time >= since.Unix() {
			subjects = append(subjects, subject)
		}
	}
	return subjects
}

// neverFetched stands in for a reflog that is not kept. It errs by leaving out what was made here and pushed.
func (a *Asker) neverFetched(since time.Time) []string {
	// If git fails, there are none.
	out, _ := a.checkout.git(a.Context(), "log", "--no-show-signature", "--format=%s", "--max-count="+strconv.Itoa(MaxCommits),
		"--max-age="+strconv.FormatInt(max(0, since.Unix()), 10), "--ignore-missing", "HEAD", "--not", "--remotes", "FETCH_HEAD", "--")
	return strings.Split(out, "\n")
}
