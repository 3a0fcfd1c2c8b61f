package publish

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const maxSnapshotLines = 200

// snapshot describes the repository as the bash tool does.
func snapshot(p *project.Project, previous *store.Handoff) string {
	var b strings.Builder
	b.WriteString(document.RepoHeading + text.Line(filepath.Base(p.Store.Root)) + "\n\n")
	describeRepo(&b, p, p.Settings.InflightDirs, previous)
	if name := p.Settings.SubstrateName; name != "" {
		dir := filepath.Join(filepath.Dir(p.Store.Root), name)
		if filepath.Base(dir) == name && sys.Exists(filepath.Join(dir, ".git")) {
			b.WriteString("## Substrate: " + text.Line(name) + "\n\n")
			describeRepo(&b, p.At(repo.Find(dir)), p.Settings.SubstrateInflightDirs, nil)
		} else {
			p.Report.TellOnce(fmt.Sprintf("HANDOFF_SUBSTRATE_NAME=%q names no git repository beside this one", name))
		}
	}
	if previous != nil && previous.Meta.Head != "" {
		b.WriteString(systemLogNudge(p, previous.Meta.Head))
	}
	return redact.Text(b.String())
}

func describeRepo(b *strings.Builder, p *project.Project, inflightDirs string, previous *store.Handoff) {
	status, err := p.Git.Status()
	if errors.Is(err, repo.ErrNoGit) {
		b.WriteString("_Not a git repository, or git is not installed: there is no snapshot._\n\n")
		return
	}
	if err != nil {
		b.WriteString("_There is no snapshot: " + text.Line(err.Error()) + "._\n\n")
		return
	}
	commits := recentCommits(p, status, previous)
	if len(commits) == 0 {
		b.WriteString("**HEAD:** _no commit yet_\n\n")
	} else {
		fmt.Fprintf(b, "**HEAD:** `%s` — %s\n\n", commits[0].Hash, subject(commits[0]))
	}
	fmt.Fprintf(b, "**Branch:** %s (%s)\n\n", text.Code(cmp.Or(status.Branch, "HEAD")), branchLine(status))
	if status.Unfinished != "" {
		b.WriteString("**In the middle of** " + text.Line(status.Unfinished) + "\n\n")
	}
	b.WriteString("### Recent commits\n\n" + block(commitLines(commits), "_none_") + "\n")
	var changes []string
	for _, c := range status.Changes {
		line := c.Code + " " + quoted(c.Path)
		if c.From != "" {
			line = c.Code + " " + quoted(c.From) + " -> " + quoted(c.Path)
		}
		changes = append(changes, line)
	}
	b.WriteString("### Working tree\n\n" + block(changes, "_clean_") + "\n")
	for _, dir := range strings.Fields(inflightDirs) {
		dir = path.Clean(dir)
		if filepath.IsLocal(dir) && sys.IsDir(filepath.Join(p.Store.Root, dir)) {
			fmt.Fprintf(b, "## In-flight (untracked or modified .md under %s)\n\n%s\n\n", text.Code(dir+"/"), inFlight(status, dir))
		}
	}
}

// recentCommits takes them from the previous handoff while HEAD has not moved, which spares a process.
func recentCommits(p *project.Project, status *repo.Status, previous *store.Handoff) (commits []repo.Commit) {
	if previous != nil && previous.Meta.Head == status.Head && !p.Git.Tracked(previous) {
		_, listed, _ := strings.Cut(previous.Snapshot, "### Recent commits\n\n```\n")
		listed, _, _ = strings.Cut(listed, "```")
		for line := range strings.Lines(listed) {
			hash, subject, _ := strings.Cut(strings.TrimSpace(line), " ")
			commits = append(commits, repo.Commit{Hash: hash, Subject: subject})
		}
	}
	if commits == nil {
		commits, _ = p.Git.Recent() // it fails before the first commit
	}
	return commits
}

func branchLine(status *repo.Status) string {
	line := cmp.Or(status.Branch, "HEAD (no branch)")
	if status.Upstream != "" {
		line += "..." + status.Upstream
	}
	var distance []string
	if status.Ahead > 0 {
		distance = append(distance, "ahead "+strconv.Itoa(status.Ahead))
	}
	if status.Behind > 0 {
		distance = append(distance, "behind "+strconv.Itoa(status.Behind))
	}
	if distance != nil {
		line += " [" + strings.Join(distance, ", ") + "]"
	}
	return line
}

func subject(c repo.Commit) string { return text.Clip(text.Line(redact.Text(c.Subject)), 300) }

func commitLines(commits []repo.Commit) (lines []string) {
	for _, c := range commits {
		lines = append(lines, c.Hash+" "+subject(c))
	}
	return lines
}

func quoted(name string) string {
	if escaped := text.Path(name); escaped != name || strings.ContainsAny(name, " \t\"") {
		return `"` + strings.ReplaceAll(escaped, `"`, `\"`) + `"`
	}
	return name
}

func block(lines []string, empty string) string {
	if len(lines) == 0 {
		return empty + "\n"
	}
	return text.Fenced("", strings.Join(capped(lines), "\n"))
}

func capped(lines []string) []string {
	if len(lines) <= maxSnapshotLines {
		return lines
	}
	return append(lines[:maxSnapshotLines], fmt.Sprintf("(%d more)", len(lines)-maxSnapshotLines))
}

func inFlight(status *repo.Status, dir string) string {
	var lines []string
	for _, c := range status.Changes {
		inDir := dir == "." || strings.HasPrefix(c.Path, dir+"/")
		deleted := strings.Contains(c.Code, "D")
		if inDir && !deleted && strings.HasSuffix(c.Path, ".md") {
			lines = append(lines, "- "+text.Code(text.Path(c.Path)))
		}
	}
	return cmp.Or(strings.Join(capped(lines), "\n"), "_none_")
}

// systemLogNudge lists the commits since the last handoff if one looks like a change to the
// system and none touched the project's log of such changes.
func systemLogNudge(p *project.Project, previousHead string) string {
	name := path.Clean(p.Settings.SystemLog)
	if !filepath.IsLocal(name) || !sys.Exists(filepath.Join(p.Store.Root, name)) {
		return ""
	}
	commits, _, _ := p.Git.Since(previousHead) // no commits, no nudge
	subjects := regexp.MustCompile(`(?i)secur|migrat|scaffold|topolog|isolat|\brole\b|\bauth\b|\bdb\b`)
	files := regexp.MustCompile(`(^|/)(AGENTS\.md|[^/]*-rules\.md|db-bootstrap\.sh|install\.sh)$|(^|/)\.github/workflows/`)
	systemic := false
	for _, c := range commits {
		if slices.Contains(c.Files, name) {
			return ""
		}
		systemic = systemic || subjects.MatchString(c.Subject) || slices.ContainsFunc(c.Files, files.MatchString)
	}
	if !systemic {
		return ""
	}
	return "## ⚠️ System-log nudge\n\nThese commits may have changed the system, and none touched " +
		text.Code(text.Path(name)) + ":\n\n" + block(commitLines(commits), "") + "\n"
}
