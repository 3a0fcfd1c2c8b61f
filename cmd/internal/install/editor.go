package install

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// editor changes one settings file in memory.
type editor struct {
	*jsonText
	*commands
	*wiring
	notes []string
}

var allowPath = []string{"permissions", "allow"}

func (e *editor) addHook(h installd.Hook) {
	settings := ""
	for _, entry := range e.hookEntries(h.Event) {
		switch c := command(entry); {
		case withoutVariables(c) == e.hook(h):
			return
		case e.runs(c, h): // as another scope spells it
			e.replace(entry.get("command"), installd.JSON(leadingVariables.FindString(c)+e.hook(h)))
			return
		case e.replaces(c):
			settings = cmp.Or(settings, leadingVariables.FindString(c))
		case e.mention.MatchString(c) && strings.Contains(c, "/"+h.Program):
			e.notes = append(e.notes,
				fmt.Sprintf("%s already runs %s in a command of your own, which was left as it is", h.Event, h.Program))
			return
		}
	}
	e.appendTo([]string{"hooks", h.Event}, h.Group(settings+e.hook(h)))
}

// appendTo adds value to the array at path, and creates whatever is missing on the way.
func (e *editor) appendTo(path []string, value string) {
	for depth := len(path); ; depth-- {
		if container := e.get(path[:depth]...); container.exists() {
			key := ""
			if depth < len(path) {
				key = path[depth]
			}
			e.put(container, key, value)
			return
		}
		if depth == len(path) {
			value = "[" + value + "]"
		} else {
			value = "{" + installd.JSON(path[depth]) + ":" + value + "}"
		}
	}
}

func (e *editor) put(container node, key, value string) {
	if len(container.children()) == 0 {
		if e.Empty == nil {
			e.Empty = map[string]string{}
		}
		e.Empty[pathOf(container)] = e.raw(container)
	}
	e.add(container, key, value)
}

func pathOf(n node) string {
	if n.parent == nil {
		return ""
	}
	return pathOf(*n.parent) + "/" + n.key()
}

// drop removes an entry, and each container that then holds nothing and was not found empty.
func (e *editor) drop(n node) {
	parent := *n.parent
	wasEmpty, found := e.Empty[pathOf(parent)]
	switch isGroupList := n.name == nil && parent.key() == "hooks" && parent.parent.parent != nil; {
	case len(parent.children()) > 1:
		e.remove(n)
	case found && strings.HasPrefix(wasEmpty, e.raw(parent)[:1]):
		e.replace(parent, wasEmpty)
	case isGroupList: // a matcher means nothing without hooks
		e.drop(*parent.parent)
	case parent.parent == nil:
		e.remove(n)
	default:
		e.drop(parent)
	}
}

func (e *editor) removeHooks(match func(command string) bool, remember bool) {
	for {
		entries := e.hookEntries("")
		i := slices.IndexFunc(entries, func(entry node) bool { return match(command(entry)) })
		if i < 0 {
			return
		}
		if group := *entries[i].parent.parent; remember {
			matcher := ""
			if m := group.get("matcher"); m.exists() {
				matcher = `"matcher":` + e.raw(m) + ","
			}
			entry := "{" + matcher + `"hooks":[` + e.raw(entries[i]) + "]}"
			e.Removed = append(e.Removed, removed{[]string{"hooks", group.parent.key()}, entry})
			e.notes = append(e.notes,
				"replaced the "+text.Line(group.parent.key())+" hook "+text.Clip(text.Line(command(entries[i])), 100))
		}
		e.drop(entries[i])
	}
}

func (e *editor) removeRules(match func(rule string) bool, remember bool) {
	for {
		rules := e.get(allowPath...).children()
		i := slices.IndexFunc(rules, func(rule node) bool { return match(rule.text()) })
		if i < 0 {
			return
		}
		if remember {
			e.Removed = append(e.Removed, removed{allowPath, e.raw(rules[i])})
		}
		e.drop(rules[i])
	}
}

func (e *editor) addPermissions(first bool) {
	for _, rule := range e.permissions() {
		if !slices.ContainsFunc(e.get(allowPath...).children(), func(n node) bool { return n.text() == rule }) {
			e.appendTo(allowPath, installd.JSON(rule))
		} else if first {
			e.Theirs = append(e.Theirs, rule)
		}
	}
	e.removeRules(bashPermission.MatchString, true)
}

func (e *editor) addStatusLine(want wantedSettings) {
	line := e.get("statusLine")
	existing := line.get("command")
	replacement := ""
	switch c := existing.text(); {
	case !line.exists() && want.statusLine:
		e.put(e.get(), "statusLine", `{"type":"command","command":`+installd.JSON(e.statusLine())+"}")
	case e.replaces(c):
		replacement = leadingVariables.FindString(c) + e.statusLine()
	case e.ours(c) || strings.Contains(c, "handoff-statusline"):
	case want.wrap && c != "":
		replacement = e.wrap(c)
	case want.wrap:
		e.notes = append(e.notes, "this file has no status line command to wrap")
	}
	if replacement != "" {
		e.StatusLine = e.raw(existing)
		e.replace(existing, installd.JSON(replacement))
	}
}

func (e *editor) removeStatusLine() {
	existing := e.get("statusLine", "command")
	inner, wrapped := e.unwrap(existing.text())
	before := hujson.Literal(e.StatusLine)
	switch remembered := before.IsValid() && before.Kind() == '"'; {
	case wrapped && remembered && before.String() == inner, e.ours(existing.text()) && remembered:
		e.replace(existing, e.StatusLine)
	case wrapped:
		e.replace(existing, installd.JSON(inner))
	case e.ours(existing.text()):
		e.drop(*existing.parent)
	}
}

func (e *editor) addModel(model string) {
	switch existing := e.get("model"); {
	case model == "" || existing.text() == model:
	case !existing.exists():
		e.put(e.get(), "model", installd.JSON(model))
		e.Model = model
	case e.Model != "" && existing.text() == e.Model:
		e.replace(existing, installd.JSON(model))
		e.Model = model
	default:
		e.notes = append(e.notes, "your model setting was kept; --model only fills an absent one")
	}
}
