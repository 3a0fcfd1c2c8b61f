package worklog

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/task"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Markdown returns the log as a page to paste.
func (l *Log) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Work log: %s, %s\n\n", literal(l.Name()), literal(l.Period()))
	var totals []string
	for _, t := range l.Totals() {
		totals = append(totals, fmt.Sprint(t.Count, " ", t.Noun))
	}
	if totals == nil {
		return b.String() + nothing + "\n"
	}
	b.WriteString(strings.Join(totals, ", ") + ".\n")
	for _, day := range l.Days() {
		fmt.Fprintf(&b, "\n## %s\n", day.Date.Format("Monday 2006-01-02"))
		for _, group := range day.Tasks {
			fmt.Fprintf(&b, "\n### %s\n\n", literal(group.Heading))
			for _, item := range group.Items {
				writeItem(&b, item)
			}
		}
	}
	return b.String()
}

func writeItem(b *strings.Builder, item *Item) {
	const mostRequests = 6
	gists := item.Gists()
	where := literal(item.Agent) + " " + item.ShortID()
	if task.OfBranch(item.Branch) != "" && item.Branch != item.Heading {
		where += ", " + text.Code(item.Branch)
	}
	fmt.Fprintf(b, "- %s (%s)\n", literal(gists[0]), where)
	for _, line := range gists[1:min(mostRequests, len(gists))] {
		fmt.Fprintf(b, "  - %s\n", literal(line))
	}
	if more := len(gists) - mostRequests; more > 0 {
		fmt.Fprintf(b, "  - and %s\n", text.Count(more, "more request"))
	}
	for _, c := range item.Commits {
		fmt.Fprintf(b, "  - **Commit** %s\n", literal(strings.TrimSpace(c.Hash+" "+c.Subject)))
	}
	for _, url := range item.PullRequests {
		fmt.Fprintf(b, "  - **Pull request** %s\n", literal(url))
	}
	if len(item.Unfinished) > 0 {
		fmt.Fprintf(b, "  - **Unfinished:** %s\n", literal(strings.Join(item.Unfinished, "; ")))
	}
}

var (
	// Any other backtick could pair with one of ours.
	codeSpan = regexp.MustCompile("^`[^`]+`(?:$|[^`])")
	// markup is what would open a block, at the start of an item.
	markup = regexp.MustCompile(`^(?:(\d+)([.)] )|([#>+-]))`)
)

// literal escapes a line so that Markdown shows it as it is. Its code spans stay.
func literal(line string) string {
	var b strings.Builder
	isWord := func(i int) bool { return i >= 0 && i < len(line) && text.IsAlnum(line[i]) }
	for i := 0; i < len(line); i++ {
		char := line[i]
		if char == '`' && codeSpan.MatchString(line[i:]) {
			end := i + 1 + strings.IndexByte(line[i+1:], '`')
			b.WriteString(line[i : end+1])
			i = end
			continue
		}
		stressesWord := char == '_' && (!isWord(i-1) || !isWord(i+1))
		opensEntity := char == '&' && (isWord(i+1) || strings.HasPrefix(line[i+1:], "#"))
		if strings.IndexByte("\\`*<[~", char) >= 0 || stressesWord || opensEntity {
			b.WriteByte('\\')
		}
		b.WriteByte(char)
	}
	return markup.ReplaceAllString(b.String(), `$1\$2$3`)
}
