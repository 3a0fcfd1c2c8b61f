// Command handoff-log tells what was done in a period.
package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "github.com/handoff-toolkit/handoff/cmd/internal/agent/codex/compressed" // for old sessions
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/cmd/internal/terminal"
	"github.com/handoff-toolkit/handoff/cmd/internal/worklog"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

const usage = `Usage:
  handoff-log [FILTERS] [--json]            the last seven days, by day and then by task, as Markdown
  handoff-log --html FILE [FILTERS]         the same as one private page, which loads nothing; - is stdout
  handoff-log --requests [FILTERS] [--json] only what you typed, with repeats grouped and counted
  handoff-log --learn                       the same for this project's last year, as /handoff learn reads it

Reads this project's archive, after taking in what is new.

  --since WHEN     a date, today, yesterday, or an age such as 12h, 3d or 2w
  --until WHEN     the same; a day is included
  --branch B       only the turns on this branch
  --task NAME      only this task; the start of its name will do
  --agent NAME     only this agent's sessions: {{agents}}
  --all-projects   every project's
  --json           print JSON
  --version, --help

Exit status: 0 done, even for an empty period; 1 failed; 64 usage.

Examples:
  handoff-log --since yesterday
  handoff-log --branch retry --json | jq -r '.[].commits[].subject'
`

func main() { cli.Main("handoff-log", usage, run) }

type options struct {
	worklog.Query
	html                    string
	requests, learn, asJSON bool
}

func run(c *cli.Call) error {
	o, err := parse(c)
	if err != nil {
		return err
	}
	sys.ExpectLongRead()
	p, err := c.Open("")
	if err != nil {
		return err
	}
	log, err := worklog.Read(p, o.Query, terminal.Progress)
	switch {
	case err != nil:
		return err
	case o.html != "":
		return writePage(log, o.html)
	case o.requests && o.asJSON:
		return cli.PrintJSON(log.Requests())
	case o.requests || o.learn:
		return cli.Print(false, nil, log.RequestsText())
	case o.asJSON:
		return cli.PrintJSON(log.Items)
	}
	return cli.Print(false, nil, log.Markdown())
}

func writePage(log *worklog.Log, path string) error {
	var page bytes.Buffer
	if err := log.HTML(&page); err != nil {
		return err
	}
	if path == "-" {
		return cli.Print(false, nil, page.String())
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; --html - prints the page", path)
	}
	if err := sys.Replace(path, filepath.Dir(path), page.Bytes(), 0o600); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	_, err := fmt.Println(text.Path(path))
	return err
}

func parse(c *cli.Call) (o options, err error) {
	f := c.Flags
	since := f.String("since", "", "")
	until := f.String("until", "", "")
	f.StringVar(&o.Branch, "branch", "", "")
	f.StringVar(&o.Task, "task", "", "")
	f.StringVar(&o.Agent, "agent", "", "")
	f.BoolVar(&o.AllProjects, "all-projects", false, "")
	f.StringVar(&o.html, "html", "", "")
	f.BoolVar(&o.requests, "requests", false, "")
	f.BoolVar(&o.learn, "learn", false, "")
	f.BoolVar(&o.asJSON, "json", false, "")
	if _, err := c.ParseArgs(0); err != nil {
		return o, err
	}
	for _, name := range []string{"since", "until", "branch", "task", "agent", "html"} {
		if c.Given(name) && strings.TrimSpace(f.Lookup(name).Value.String()) == "" {
			return o, cli.Usagef("--%s needs a value", name)
		}
	}
	// --learn is pre-approved, so nothing after it may reach another project or name a file.
	if err := cmp.Or(c.Allow("learn", ""), c.Allow("html", "since until branch task agent all-projects")); err != nil {
		return o, err
	}
	return o, o.setPeriod(*since, *until, time.Now())
}

func (o *options) setPeriod(since, until string, now time.Time) (err error) {
	if until != "" {
		if o.Until, err = cli.ParseWhen(until, now); err != nil {
			return cli.Usagef("--until: %w", err)
		}
		if isDay := !strings.Contains(until, ":") && o.Until.Format(time.TimeOnly) == "00:00:00"; isDay {
			o.Until = o.Until.AddDate(0, 0, 1)
		}
	}
	o.Since = cmp.Or(o.Until, now).AddDate(0, 0, -7)
	if o.learn {
		o.Since = now.AddDate(-1, 0, 0)
	}
	if since != "" {
		if o.Since, err = cli.ParseWhen(since, now); err != nil {
			return cli.Usagef("--since: %w", err)
		}
	}
	if until != "" && !o.Since.Before(o.Until) {
		return cli.Usagef("--since must come before --until")
	}
	return nil
}
