package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	"github.com/handoff-toolkit/handoff/cmd/internal/install"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

type options struct {
	install.Options
	scope, plugin, archive    string
	uninstall, doctor, asJSON bool
	purge, yes                bool
}

func parse(c *cli.Call) (*options, error) {
	o := &options{}
	f := c.Flags
	o.Agents = c.Agents
	f.Func("agent", "", func(name string) error {
		if name == "all" {
			o.Chosen = c.Agents.Wirable().Names()
			return nil
		}
		if strings.EqualFold(name, agent.Custom) {
			return errors.New("that one is yours to wire; the manual's page on agents shows how")
		}
		found, err := c.FindAgent(name)
		if err == nil {
			o.Chosen = append(o.Chosen, found.Traits().Name)
		}
		return err
	})
	f.BoolVar(&o.DryRun, "dry-run", false, "")
	f.BoolVar(&o.Copy, "copy", false, "")
	f.BoolVar(&o.Link, "link", false, "")
	f.StringVar(&o.Model, "model", "", "")
	f.BoolVar(&o.Wrap, "wrap-statusline", false, "")
	f.BoolVar(&o.uninstall, "uninstall", false, "")
	f.BoolVar(&o.KeepSecret, "keep-secret", false, "")
	f.BoolVar(&o.RemoveSecret, "remove-secret", false, "")
	f.BoolVar(&o.purge, "purge", false, "")
	f.BoolVar(&o.yes, "yes", false, "")
	f.BoolVar(&o.doctor, "doctor", false, "")
	f.StringVar(&o.plugin, "plugin", "", "")
	f.StringVar(&o.archive, "archive", "", "")
	f.BoolVar(&o.asJSON, "json", false, "")
	f.StringVar(&o.scope, "scope", "", "")
	f.StringVar(&o.Project, "project", "", "")
	f.BoolVar(&o.Local, "local", false, "")
	if _, err := c.ParseArgs(0); err != nil {
		return nil, err
	}
	const scope = " agent scope project local json"
	err := cmp.Or(
		c.Allow("doctor", scope),
		c.Allow("uninstall", "dry-run keep-secret remove-secret purge yes"+scope),
		c.Allow("purge", "uninstall dry-run keep-secret remove-secret yes json"),
		c.Allow("plugin", "dry-run copy json"),
		c.Allow("archive", ""))
	inProject := o.scope == "project" || c.Given("project") || o.Local
	validScope := o.scope == "project" || (o.scope == "user" && !inProject)
	switch {
	case err != nil:
		return nil, err
	case c.Given("archive") && !text.InList("on off", o.archive):
		return nil, cli.Usagef("--archive takes on or off")
	case inProject && slices.ContainsFunc(o.Chosen, func(name string) bool { return name != agent.Default }):
		return nil, cli.Usagef("only Claude Code can be wired for one project")
	case o.purge && !o.uninstall, o.yes && !o.purge:
		return nil, cli.Usagef("--purge goes with --uninstall, and --yes with --purge")
	case o.Copy && o.Link:
		return nil, cli.Usagef("--copy cannot be combined with --link")
	case o.KeepSecret && o.RemoveSecret, (o.KeepSecret || o.RemoveSecret) && !o.uninstall:
		return nil, cli.Usagef("give one of --keep-secret and --remove-secret, with --uninstall")
	case c.Given("scope") && !validScope:
		return nil, cli.Usagef("--scope is user or project, and only project takes --project or --local")
	case c.Given("project") && !sys.IsDir(o.Project):
		return nil, cli.Usagef("--project: %q is not a directory", o.Project)
	case c.Given("plugin") && o.plugin == "", c.Given("model") && o.Model == "":
		return nil, cli.Usagef("--plugin and --model need a value")
	}
	o.Model = cmp.Or(o.Model, c.Settings.Model)
	if c.Settings.ForceSymlink && !o.Copy {
		o.Link = true
	}
	if o.plugin != "" {
		o.plugin, err = filepath.Abs(o.plugin)
	}
	if o.Project != "" {
		o.Project, err = filepath.Abs(o.Project)
		o.Project = repo.Resolve(o.Project)
	} else if inProject {
		o.Project = repo.Find(".").Root
	}
	return o, err
}
