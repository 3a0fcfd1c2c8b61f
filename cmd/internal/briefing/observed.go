package briefing

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// shellFiles is how many files that no edit tool changed rank with those that one did.
// A formatter or a generator can touch thousands.
const shellFiles = 40

// observedSections ranks the lines of one report. An earlier session's all rank low.
func observedSections(report Report, earlier bool, maxBytes int) []*section {
	top := &section{heading: "## Observed in " + document.Neutralise(report.About)}
	sections := []*section{top}
	for line := range strings.SplitSeq(document.Neutralise(report.Markdown), "\n") {
		if title, ok := strings.CutPrefix(line, "### "); ok {
			name, _, _ := strings.Cut(strings.ToLower(title), ",")
			name, _, _ = strings.Cut(name, " (")
			sections = append(sections, &section{heading: line, name: name, parent: top})
		} else if line != "" {
			sections[len(sections)-1].add(outcome, line)
		}
	}
	for _, s := range sections {
		switch strings.TrimPrefix(s.heading, "### ") {
		case digest.SessionHeading:
			rankAll(s, latestRequest)
		case digest.RequestsHeading:
			rankRequests(s)
		case digest.DecisionsHeading:
			rankAll(s, decisions)
		case digest.FilesHeading:
			rankFiles(s, maxBytes)
		case digest.CommitsHeading, digest.TodosHeading:
			rankLong(s)
		default:
			for _, l := range s.lines {
				if label, said, ok := strings.Cut(l.text, ": "); ok && len(said) > 300 {
					l.short = label + ": " + text.Tail(said, 250)
				}
			}
		}
		for _, l := range s.lines {
			if earlier {
				l.order = int(l.rank)
				l.rank = earlierObserved
			}
		}
	}
	return sections
}

func rankAll(s *section, r rank) {
	for _, l := range s.lines {
		l.rank = r
	}
}

// rankLong lets a long list give way to the requests, from its start.
func rankLong(s *section) {
	for i, l := range s.lines {
		if i < len(s.lines)-6 {
			l.rank = details
			l.order = -i
		}
	}
}

// rankRequests keeps every request in short before any in full, and the newest before older ones.
func rankRequests(s *section) {
	for i, l := range s.lines {
		l.rank = requests
		l.order = -i
		switch {
		case strings.HasPrefix(l.text, digest.LatestLabel):
			l.rank = latestRequest
			l.order = -1
		case strings.HasPrefix(l.text, digest.AnswersLabel) && i > 0:
			l.continues = true
			l.rank = details
			l.order = 1
			if s.lines[i-1].rank == latestRequest {
				l.rank = latestRequest
			}
		case i == 0 && len(l.text) > 320:
			l.order = -len(s.lines)
			l.short = text.Clip(l.text, 300)
		case i == 0:
			l.order = -len(s.lines)
		case len(l.text) > 100:
			l.short = text.Head(l.text, 84) + `…"`
		}
	}
}

// rankFiles writes the files of one state on one line; when that is still too long, each directory once.
func rankFiles(s *section, maxBytes int) {
	total := 0
	byShell := 0
	for i, l := range s.lines {
		l.rank = files
		l.order = -i
		cut := strings.LastIndex(l.text, "` (")
		if cut < len("- `") || !strings.HasPrefix(l.text, "- `") {
			continue
		}
		state := strings.TrimSuffix(l.text[cut+len("` ("):], ")")
		l.text = l.text[len("- ") : cut+1]
		l.group = "- " + state + ": "
		if strings.HasSuffix(state, digest.ByShellLabel) {
			byShell = byShell + 1
			l.order = 1
			if byShell > shellFiles {
				l.rank = details
				continue
			}
		}
		total += len(l.text) + len(", ")
	}
	for _, l := range s.lines {
		dir, name := path.Split(strings.Trim(l.text, "`"))
		if maxBytes > 0 && total > maxBytes*3/5 && dir != "" && strings.Count(l.text, "`") == 2 && l.group != "" {
			l.text = name
			l.group = strings.TrimSuffix(l.group, ": ") + ", in " + text.Code(dir) + ": "
		}
	}
	slices.SortStableFunc(s.lines, func(a, b *line) int { return cmp.Compare(b.group, a.group) })
}
