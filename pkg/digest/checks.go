package digest

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// maxChecks is how many kinds keep their last result.
const maxChecks = 4

// checks returns the last result of each kind of check, the latest last.
func (d *Digest) checks() []Check {
	if d.Check == nil {
		return nil
	}
	return append(slices.Clone(d.EarlierChecks), *d.Check)
}

func (d *Digest) setChecks(all []Check) {
	// What failed outlasts what passed.
	for len(all) > maxChecks {
		i := max(0, slices.IndexFunc(all[:len(all)-1], func(c Check) bool { return !c.Failed }))
		all = slices.Delete(all, i, i+1)
	}
	last := len(all) - 1
	d.Check = new(all[last])
	d.EarlierChecks = all[:last]
}

// mayHaveChanged notes that the checks so far may no longer describe the files.
func mayHaveChanged(d *Digest, at time.Time, byCommand bool) {
	mark := func(c *Check) {
		// A subagent's file is read after the main one, whenever its work was done.
		if c != nil && (at.IsZero() || !at.Before(c.Time)) {
			c.OnlyCommands = byCommand && (c.OnlyCommands || !c.EditsFollow)
			c.EditsFollow = true
		}
	}
	mark(d.Check)
	for i := range d.EarlierChecks {
		mark(&d.EarlierChecks[i])
	}
}

func addCheck(d *Digest, e transcript.Event) {
	tool := e.Tool
	check := Check{
		Command: tool.Shell.Check,
		Kinds:   kindsOfCheck(d, tool.Shell.Check),
		Failed:  tool.Outcome == transcript.Failed && !tool.Shell.Detached,
		Unknown: tool.Shell.Detached || (tool.Outcome != transcript.Succeeded && tool.Outcome != transcript.Failed),
		Masked:  tool.Shell.Masked,
		Output:  e.Text,
		Task:    tool.Task,
		Time:    e.Time,
	}
	all := d.checks()
	if tool.Task == "" || tool.Outcome == transcript.Started {
		d.setChecks(append(slices.DeleteFunc(all, check.replaces), check))
		return
	}
	// Word of a run's end counts only if no run of its kind has started since.
	if i := slices.IndexFunc(all, func(c Check) bool { return c.Task == tool.Task }); i >= 0 {
		check.EditsFollow = all[i].EditsFollow
		check.OnlyCommands = all[i].OnlyCommands
		all[i] = check
		d.setChecks(all)
	} else if !slices.ContainsFunc(all, func(c Check) bool { return c.replaces(check) }) {
		check.EditsFollow = true
		check.OnlyCommands = true
		d.setChecks(slices.Insert(all, 0, check))
	}
}

// replaces reports whether a run has done again the last thing that an older one did.
func (c Check) replaces(old Check) bool {
	return len(old.Kinds) == 0 || slices.Contains(c.Kinds, old.Kinds[len(old.Kinds)-1])
}

// kindsOf names each check in a command line by its program, its target and the part of the project that it is for.
func kindsOf(line string) (kinds []string) {
	for _, c := range commandsOf(strings.ReplaceAll(line, " ⏎ ", "\n")) {
		words := withoutKeywords(c.words)
		if inner := innerScript(words); inner != "" {
			kinds = append(kinds, kindsOf(inner)...)
		} else if len(words) > 0 && isCheck(words) {
			kinds = append(kinds, kindOf(words))
		}
	}
	return kinds
}

func kindOf(words []string) string {
	program, target, part := "", "", ""
	for i, word := range words {
		name := path.Base(word)
		first, _, _ := strings.Cut(strings.TrimLeft(word, "-"), ":")
		switch {
		case i > 0 && text.InList("-C --prefix --filter --workspace", words[i-1]):
			part = word
		case text.InList(checkers, name) || strings.HasSuffix(name, ".sh"):
			return name + part
		case program == "" && text.InList(runners, name):
			program = name
		case program != "" && target == "" && text.InList(targets, first):
			target = word
		}
	}
	return strings.TrimSpace(program + " " + target + " " + part)
}

// kindsOfCheck spares parsing a command that has just run before.
func kindsOfCheck(d *Digest, command string) []string {
	if d.Check != nil && d.Check.Command == command {
		return d.Check.Kinds
	}
	return kindsOf(command)
}
