// Package drift compares a handoff with the disk. It reads files inside the project and asks
// git; it never runs a command that a document holds. Start at [Commits], [Files] and [Lint].
package drift

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// The severities of a finding.
const (
	Drift  = "drift"          // note it and go on
	Broken = "broken premise" // do not resume; tell the user
)

// Finding is one difference between a handoff and the disk.
type Finding struct {
	Severity string `json:"severity"`
	Kind     string `json:"kind"` // branch, history, commits, file, anchor or git
	Message  string `json:"message"`
}

func (f Finding) String() string { return f.Severity + ": " + f.Message }

// AnyBroken reports whether the handoff must not be resumed.
func AnyBroken(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Broken })
}

// Git is the part of a repository that Commits needs.
type Git interface {
	Status() (*repo.Status, error)
	Since(base string) (commits []repo.Commit, rewritten bool, err error)
	Absorbed(tip, target string) bool
}

// Commits compares the recorded branch and HEAD with today's.
func Commits(git Git, head, branch string) (findings []Finding) {
	if head == "" && branch == "" {
		return nil
	}
	add := func(severity, kind, format string, args ...any) {
		findings = append(findings, Finding{severity, kind, text.Line(fmt.Sprintf(format, args...))})
	}
	now, err := git.Status()
	if err != nil {
		add(Drift, "git", "branch and commits were not checked: %v", err)
		return findings
	}
	if branch != "" && branch != "HEAD" && branch != now.Branch {
		current := "HEAD is now detached"
		if now.Branch != "" {
			current = "this is " + text.Code(now.Branch)
		}
		// With a commit to go by, its history says whether this branch has that work.
		severity := Drift
		if head == "" {
			severity = Broken
		}
		add(severity, "branch", "it was written on branch %s, and %s", text.Code(branch), current)
	}
	if !hasMoved(head, now.Head) {
		return findings
	}
	commits, rewritten, err := git.Since(head)
	mayBeSquashed := rewritten && branch != now.Branch && text.IsHex(head)
	switch {
	case err != nil:
		add(Drift, "git", "HEAD has moved, and the commits since were not checked: %v", err)
	case mayBeSquashed && git.Absorbed(head, "HEAD"):
		add(Drift, "history", "the changes up to its commit %s are here in other commits, as after a squash", text.Head(head, 7))
	case rewritten:
		add(Broken, "history", "its commit %s is no longer an ancestor of HEAD: history was rewritten, or this is another line of work",
			text.Head(head, 7))
	default:
		var subjects, files []string
		for _, c := range commits {
			subjects = append(subjects, c.Hash+" "+text.Clip(c.Subject, 80))
			files = append(files, c.Files...)
		}
		count := text.Count(len(commits), "commit")
		if len(commits) == repo.MaxCommits {
			count = "at least " + count
		}
		add(Drift, "commits", "%s since: %s", count, some(subjects, 3, "; "))
		slices.Sort(files)
		if len(files) > 0 {
			add(Drift, "commits", "they changed %s", some(slices.Compact(files), 8, ", "))
		}
	}
	return findings
}

// hasMoved allows for a recorded hash that is abbreviated, and ignores one that is no hash.
func hasMoved(recorded, head string) bool {
	if recorded == "" {
		return head != ""
	}
	return text.IsHex(recorded) && !strings.HasPrefix(head, recorded)
}

func some(items []string, most int, separator string) string {
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(items, separator)
}

// Files checks the files that the Notes list, against the hashes recorded with them.
// recorded is nil for a handoff that another tool wrote.
func Files(root string, notes *document.Notes, recorded map[string]string) (findings []Finding) {
	anchors := 0
	failed := 0
	for _, file := range listed(notes) {
		add := func(severity, kind, what string) {
			findings = append(findings, Finding{severity, kind, text.Code(text.Path(file.Path)) + " " + what})
		}
		was, known := recorded[file.Path]
		content, err := read(root, file.Path)
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && known && was == "": // it was planned or deleted already
			continue
		case missing:
			add(Broken, "file", "is gone")
			continue
		case err != nil:
			continue
		case known && was == "":
			add(Drift, "file", "has been created since")
		case known && was != text.Hash(content):
			add(Drift, "file", "has changed")
		}
		for _, anchor := range file.Anchors {
			anchors++
			if problem := anchorProblem(content, anchor); problem != "" {
				failed++
				add(Drift, "anchor", problem)
			}
		}
	}
	if 2*failed > anchors {
		message := fmt.Sprintf("%d of %s no longer match exactly once", failed, text.Count(anchors, "anchor"))
		findings = append(findings, Finding{Broken, "anchor", message})
	}
	return findings
}

// Record hashes the files that the Notes list.
func Record(root string, notes *document.Notes) map[string]string {
	hashes := map[string]string{}
	for _, file := range listed(notes) {
		if content, err := read(root, file.Path); err == nil {
			hashes[file.Path] = text.Hash(content)
		} else if errors.Is(err, fs.ErrNotExist) {
			hashes[file.Path] = ""
		}
	}
	return hashes
}

// listed bounds the work, since each anchor costs a pass over its file.
func listed(notes *document.Notes) []document.File {
	const mostFiles, mostAnchors = 200, 10
	files := notes.Files()
	for i, file := range files {
		files[i].Anchors = file.Anchors[:min(mostAnchors, len(file.Anchors))]
	}
	return files[:min(mostFiles, len(files))]
}

func anchorProblem(content, anchor string) string {
	quoted := text.Code(text.Clip(anchor, 80))
	switch n := strings.Count(content, anchor); n {
	case 0:
		return "does not hold the anchor " + quoted
	case 1:
		return ""
	default:
		return fmt.Sprintf("holds the anchor %s %d times", quoted, n)
	}
}

var errUnchecked = errors.New("is outside the project or a pattern, so it cannot be checked")

// read stays inside the project, or a pre-approved command could be used to probe any file.
// A directory reads as empty.
func read(root, name string) (string, error) {
	name, _ = withoutLineNumber(name)
	if !filepath.IsAbs(name) {
		name = filepath.Join(root, name)
	}
	path := repo.Resolve(name)
	if relative, inside := repo.Within(root, path); !inside || strings.HasPrefix(relative, "~") || strings.ContainsAny(relative, "*{") {
		return "", errUnchecked
	}
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return "", err
	}
	content, _, err := sys.Read(path, 16<<20)
	return content, err
}

func withoutLineNumber(name string) (path string, found bool) {
	for _, separator := range []string{":", "#L"} {
		if path, number, ok := strings.Cut(name, separator); ok && number != "" && strings.Trim(number, "0123456789-:L") == "" {
			return path, true
		}
	}
	return name, false
}
