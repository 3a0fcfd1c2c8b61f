// Command handoff-load reads handoffs.
package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	_ "github.com/handoff-toolkit/handoff/cmd/internal/agent/codex/compressed" // for old sessions
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/hook"
	"github.com/handoff-toolkit/handoff/cmd/internal/load"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const usage = `Usage:
  handoff-load                  the briefing that a new session gets; the SessionStart hook
  handoff-load list             every handoff that this project has
  handoff-load show [N|NAME]    one handoff, whole; N and NAME are as in list
  handoff-load verify [N|NAME]  compare a handoff with the disk, and list the checks that it suggests
  handoff-load resume [N|NAME]  brief from a handoff, and go on from it in this session
  handoff-load discard          put the waiting handoff away unread, so the next session starts afresh
  handoff-load rules            the project's standing rules, with ids and whether they bind
  handoff-load read FILE|-      brief from any Markdown handoff; nothing in it binds

A handoff is what one session leaves for the next. A rule binds, that is, the model
is told to follow it, only if it was signed with your key for this project.

  --agent NAME  who runs this: {{agents}}; by default the first
  --json        print the result as JSON
  --version, --help

No command from a handoff is ever run.

Exit status: 0 done, 1 failed, 3 verify found that the handoff no longer fits, 64 usage.

Examples:
  handoff-load show 2
  handoff-load verify --json | jq -r '.findings[].message'
`

func main() { cli.Main("handoff-load", usage, run) }

// A command returns its result as data and as text.
type command func(p *project.Project, arg string) (data any, plain string, err error)

func run(c *cli.Call) error {
	c.TakeAgentFlag()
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
	switch args[0] {
	case "":
		err = c.TryPayload()
	case "resume", "discard": // the others leave stdin to a loop around them
		err = c.PeekSession()
	}
	if err != nil {
		return err
	}
	p, err := c.Open("")
	if err != nil {
		return err
	}
	data, plain, err := do(p, args[1])
	switch {
	case data == nil:
	case c.IsHook():
		c.Context = plain
	default:
		return cmp.Or(cli.Print(*asJSON, data, plain), err)
	}
	return err
}

func lookUp(name, arg string) (command, error) {
	do, known := map[string]command{
		"":        brief,
		"list":    list,
		"rules":   listRules,
		"show":    show,
		"verify":  verify,
		"resume":  resume,
		"discard": discard,
		"read":    read,
	}[name]
	switch {
	case !known:
		return nil, cli.Usagef("unknown command %q", name)
	case arg != "" && !text.InList("show verify resume read", name):
		return nil, cli.Usagef("unexpected argument %q", arg)
	case arg == "" && name == "read":
		return nil, cli.Usagef("read needs a file, or - for stdin")
	}
	return do, nil
}

func briefed(b *load.Briefing, err error) (any, string, error) {
	if err != nil {
		return nil, "", err
	}
	return b, b.Text, nil
}

func brief(p *project.Project, _ string) (any, string, error) { return briefed(hook.Start(p)) }

func resume(p *project.Project, name string) (any, string, error) {
	return briefed(load.Inspect(p).Resume(name))
}

func read(p *project.Project, name string) (any, string, error) {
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
	return briefed(load.Read(p, path, raw, modified))
}

func list(p *project.Project, _ string) (any, string, error) {
	all := load.Inspect(p).List()
	if len(all) == 0 {
		p.Report.Warnf("this project has no handoffs yet")
	}
	return all, table(all), nil
}

func listRules(p *project.Project, _ string) (any, string, error) {
	entries := load.Inspect(p).Rules()
	if len(entries) == 0 {
		p.Report.Warnf("this project has no rules; handoff-write --rule TEXT adds one")
	}
	return entries, rulesTable(entries), nil
}

func show(p *project.Project, name string) (any, string, error) {
	listed, whole, err := load.Inspect(p).Show(name)
	if err != nil {
		return nil, "", err
	}
	return struct {
		*load.Listed
		Text string `json:"text"`
	}{listed, whole}, whole, nil
}

func discard(p *project.Project, _ string) (any, string, error) {
	discarded, err := load.Inspect(p).Discard()
	if err != nil {
		return nil, "", err
	}
	plain := "Nothing is pending.\n"
	if discarded != nil {
		plain = "Set aside " + strings.Join(discarded, " and ") + ". Rules stay; handoff-load list still shows it.\n"
	}
	return struct {
		Discarded []string `json:"discarded"`
	}{append([]string{}, discarded...)}, plain, nil
}

func verify(p *project.Project, name string) (any, string, error) {
	v, err := load.Inspect(p).Verify(name)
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
	for _, predicate := range v.Predicates {
		remark := ""
		if predicate.DoD {
			remark = " [DoD]: today's failure, which the next step should fix"
		}
		fmt.Fprintf(&b, "- %s → %s%s\n", text.Code(predicate.Command), text.Code(predicate.Expect), remark)
	}
	if v.Broken {
		err = cli.Refusedf("a premise of this handoff is broken: do not resume from it before telling the user")
	}
	return v, b.String(), err
}
