// Command handoff-load reads handoffs.
package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/session"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const usage = `Usage:
  handoff-load                  the briefing that a new session gets; the SessionStart hook
  handoff-load list             current, history, other threads, worktrees, files and labels
  handoff-load show [N|NAME]    one handoff, whole; N and NAME are as in list
  handoff-load verify [N|NAME]  compare a handoff with the disk, and list its predicates
  handoff-load resume [N|NAME]  brief from a handoff, and continue its thread in this session
  handoff-load discard          archive the pending handoff unread
  handoff-load read FILE|-      brief from any Markdown handoff; nothing in it binds

  --json   print the result as JSON
  --version, --help

No command from a handoff is ever run.

Exit status: 0 done, 1 failed, 3 verify found a broken premise, 64 usage.

Examples:
  handoff-load show 2
  handoff-load verify --json | jq -r '.findings[].message'
`

func main() { cli.Main("handoff-load", usage, run) }

// A command returns its result as data and as text.
type command func(s *session.Session, arg string) (data any, plain string, err error)

func run(c *cli.Call) error {
	asJSON := c.Flags.Bool("json", false, "")
	args, err := c.ParseArgs(2)
	if err != nil {
		return err
	}
	args = append(args, "", "")
	do, err := lookUp(args[0], args[1])
	if err != nil {
		return err
	}
	if args[0] == "" {
		err = c.TryPayload()
	} else if args[0] != "read" {
		err = c.PeekSession()
	}
	if err != nil {
		return err
	}
	s, err := session.Open(c, "")
	if err != nil {
		return err
	}
	data, plain, err := do(s, args[1])
	switch {
	case data == nil:
	case c.IsHook():
		c.Context = plain
	case *asJSON:
		return cmp.Or(cli.PrintJSON(data), err)
	default:
		_, printErr := os.Stdout.WriteString(plain)
		return cmp.Or(printErr, err)
	}
	return err
}

func lookUp(name, arg string) (command, error) {
	do, known := map[string]command{"": brief, "list": list, "show": show, "verify": verify, "resume": resume, "discard": discard, "read": read}[name]
	switch {
	case !known:
		return nil, cli.Usagef("unknown command %q", name)
	case arg != "" && (name == "" || name == "list" || name == "discard"):
		return nil, cli.Usagef("unexpected argument %q", arg)
	case arg == "" && name == "read":
		return nil, cli.Usagef("read needs a file, or - for stdin")
	}
	return do, nil
}

func briefed(b *session.Briefing, err error) (any, string, error) {
	if err != nil {
		return nil, "", err
	}
	return b, b.Text, nil
}

func brief(s *session.Session, _ string) (any, string, error) { return briefed(s.Load()) }

func resume(s *session.Session, name string) (any, string, error) { return briefed(s.Resume(name)) }

func read(s *session.Session, name string) (any, string, error) {
	raw, modified, err := sys.ReadNamed(name, store.MaxNotes)
	if err != nil {
		return nil, "", err
	}
	path := "stdin"
	if name != "-" {
		if path, err = filepath.Abs(name); err != nil {
			return nil, "", err
		}
	}
	return briefed(s.Read(path, raw, modified))
}

func list(s *session.Session, _ string) (any, string, error) {
	all := s.List()
	if len(all) == 0 {
		s.Warnf("this project has no handoffs yet")
	}
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, l := range all {
		summary := l.Summary
		if !l.Curated {
			summary = strings.TrimSpace("(no Notes) " + summary)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\n", l.Number, l.Kind, l.Name, text.Minute(l.Time), cmp.Or(text.Line(l.Branch), "-"), summary)
	}
	err := table.Flush()
	return all, b.String(), err
}

func show(s *session.Session, name string) (any, string, error) {
	listed, whole, err := s.Show(name)
	if err != nil {
		return nil, "", err
	}
	return struct {
		*session.Listed
		Text string `json:"text"`
	}{listed, whole}, whole, nil
}

func discard(s *session.Session, _ string) (any, string, error) {
	discarded, err := s.Discard()
	if err != nil {
		return nil, "", err
	}
	plain := "Nothing is pending.\n"
	if discarded != nil {
		plain = "Archived " + strings.Join(discarded, " and ") + ". Rules stay; handoff-load list still shows it.\n"
	}
	return struct {
		Discarded []string `json:"discarded"`
	}{append([]string{}, discarded...)}, plain, nil
}

func verify(s *session.Session, name string) (any, string, error) {
	v, err := s.Verify(name)
	if err != nil {
		return nil, "", err
	}
	var b strings.Builder
	fmt.Fprintln(&b, text.Path(v.Path))
	if len(v.Findings) == 0 {
		fmt.Fprintln(&b, "ok: it matches the disk")
	}
	for _, finding := range v.Findings {
		fmt.Fprintln(&b, finding)
	}
	if v.RulesWhy != "" {
		fmt.Fprintln(&b, "rules do not bind:", text.Line(v.RulesWhy))
	}
	if len(v.Predicates) > 0 {
		fmt.Fprintln(&b, "Expected state (not run; run each yourself):")
	}
	for _, p := range v.Predicates {
		remark := ""
		if p.DoD {
			remark = " [DoD]: today's failure, which the next step should fix"
		}
		fmt.Fprintf(&b, "- %s → %s%s\n", text.Code(p.Command), text.Code(p.Expect), remark)
	}
	if v.Broken {
		err = cli.Refusedf("a premise of this handoff is broken: do not resume from it before telling the user")
	}
	return v, b.String(), err
}
