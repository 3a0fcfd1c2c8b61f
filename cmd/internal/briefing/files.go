package briefing

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	// shellFiles is how many files that no edit tool changed rank with those that one did.
	// A formatter or a generator can touch thousands.
	shellFiles = 40
	// shortList is how many bytes of paths are listed whole, before each folder is named only once.
	shortList = 400
	// longList is how many bytes of names go in before the account does.
	longList = 1500
)

// fileLines lists the files of one state, and in a long list of one folder, on one line.
func fileLines(changed []digest.File, omitted int) (lines []*line) {
	total := 0
	inFolder := map[string]int{}
	for _, f := range changed {
		total += len(f.Path)
		inFolder[f.State+path.Dir(f.Path)]++
	}
	groups := map[string]*group{}
	byShell := 0
	size := 0
	for i, f := range slices.Backward(changed) {
		label := "- " + f.State
		l := &line{text: text.Code(text.Path(f.Path)), rank: files, order: -float64(i)}
		if f.Shell {
			label += digest.ByShell
			l.order = 1
			byShell++
		}
		dir, name := path.Split(text.Path(f.Path))
		shared := dir != "" && inFolder[f.State+path.Dir(f.Path)] > 1
		if total > shortList && shared && !strings.ContainsAny(name, "`,") {
			label += ", in " + text.Code(dir)
			l.text = name
		}
		if f.Shell && byShell > shellFiles {
			l.rank = details
		} else {
			size += len(l.text)
		}
		if size > longList {
			l.rank = details
		}
		if groups[label] == nil {
			groups[label] = &group{before: label + ": "}
		}
		l.group = groups[label]
		lines = append(lines, l)
	}
	slices.Reverse(lines)
	slices.SortStableFunc(lines, func(a, b *line) int { return cmp.Compare(b.group.before, a.group.before) })
	for _, l := range lines {
		l.group.lines = append(l.group.lines, l)
	}
	if omitted > 0 {
		lines = append(lines, &line{text: fmt.Sprintf("- (%d earlier edits are only in the transcript)", omitted), rank: files})
	}
	return lines
}

// dirty names what git has uncommitted now, beyond the files that the reports list.
func (in *Input) dirty() *section {
	const most = 12
	s := &section{heading: "### Also uncommitted now", name: "uncommitted files"}
	listed := map[string]bool{}
	for _, report := range in.Reports[:min(1, len(in.Reports))] {
		for _, f := range cmp.Or(report.Digest, &digest.Digest{}).Files {
			listed[f.Path] = true
		}
	}
	var names []string
	for _, name := range in.Uncommitted {
		if !listed[name] {
			names = append(names, text.Code(text.Path(name)))
		}
	}
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	if len(names) > 0 && len(in.Reports) > 0 {
		s.add(frame, quoted("- "+strings.Join(names, ", ")))
	}
	return s
}
