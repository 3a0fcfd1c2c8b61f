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

// wiring is what an uninstall must know about one settings file and cannot see in it.
type wiring struct {
	// Before is the file as we found it. It is given back whole while the file still hashes to After.
	Before []byte `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Created means that there was no file.
	Created bool `json:"created,omitempty"`
	// Empty maps each container that we found empty to its text, which may be "{}" or "{ }".
	Empty map[string]string `json:"empty,omitempty"`
	// Theirs are our allow rules that the user had already.
	Theirs []string `json:"theirs,omitempty"`
	// Removed are the entries that ours replaced.
	Removed []removed `json:"removed,omitempty"`
	// StatusLine is the JSON string of the command that ours replaced or wrapped.
	StatusLine string `json:"status_line,omitempty"`
	Model      string `json:"model,omitempty"`
}

type removed struct {
	From []string `json:"from"`
	JSON string   `json:"json"`
}

// wantedSettings is what an install is to put in a settings file.
type wantedSettings struct {
	hooks []installd.Hook
	model string
	// statusLine allows adding one, and wrap wrapping the user's.
	statusLine, wrap bool
	// onlyHooks is for a file that takes nothing else.
	onlyHooks bool
}

// editor changes one settings file in memory.
type editor struct {
	*jsonText
	*commands
	*wiring
	notes []string
}

var allowPath = []string{"permissions", "allow"}

// wire returns content with our entries in it, and updates w to match.
func wire(content string, s *commands, w *wiring, want wantedSettings) (wired string, notes []string, err error) {
	t, err := parseJSON(content)
	if err != nil {
		return "", nil, err
	}
	if err := t.checkShape(); err != nil {
		return "", nil, err
	}
	e := &editor{jsonText: t.fold(), commands: s, wiring: w}
	if want.onlyHooks {
		e.bom = "" // Codex would ignore the file
	}
	if strings.Contains(content, "\x00") {
		e.notes = append(e.notes, "the settings were in UTF-16, and are now in UTF-8")
	}
	first := !s.wiredIn(t)
	if first {
		*w = wiring{Before: []byte(content), Created: w.Created}
	}
	for _, h := range want.hooks {
		e.addHook(h)
	}
	e.removeHooks(e.replaces, true)
	if !want.onlyHooks {
		e.addPermissions(first)
		e.addStatusLine(want)
		e.addModel(want.model)
	}
	wired = e.String()
	if first || w.After == text.Hash(content) {
		w.After = text.Hash(wired)
	} else if wired != content {
		w.Before = nil
		w.After = ""
	}
	return wired, e.notes, nil
}

// unwire returns content without our entries, and with what they replaced.
func unwire(content string, s *commands, w *wiring) (string, error) {
	if w.After == text.Hash(content) {
		return string(w.Before), nil
	}
	t, err := parseJSON(content)
	if err != nil || strings.TrimSpace(strings.TrimPrefix(content, byteOrderMark)) == "" {
		return content, err
	}
	e := &editor{jsonText: t.fold(), commands: s, wiring: w}
	if e.checkShape() == nil {
		for _, entry := range w.Removed {
			e.appendTo(entry.From, entry.JSON)
		}
	}
	e.removeHooks(e.ours, false)
	e.removeRules(func(rule string) bool {
		return slices.Contains(e.permissions(), rule) && !slices.Contains(w.Theirs, rule)
	}, false)
	e.removeStatusLine()
	if model := e.get("model"); w.Model != "" && model.text() == w.Model {
		e.drop(model)
	}
	return e.String(), nil
}

func (t *jsonText) checkShape() error {
	want := map[string]hujson.Kind{"hooks": '{', "permissions": '{', "permissions.allow": '['}
	for _, h := range installd.Hooks {
		want["hooks."+h.Event] = '['
	}
	for path, kind := range want {
		if n := t.get(strings.Split(path, ".")...); n.exists() && !n.is(kind) {
			return fmt.Errorf("%s, at line %d, must start with %c", path, strings.Count(t.body[:n.StartOffset], "\n")+1, kind)
		}
	}
	return nil
}

// hookEntries returns the hook entries of one event, or of all.
func (t *jsonText) hookEntries(event string) (entries []node) {
	for _, groups := range t.get("hooks").children() {
		wanted := event == "" || groups.Value == t.get("hooks", event).Value
		if groups.name == nil || !wanted {
			continue
		}
		for _, group := range groups.children() {
			entries = append(entries, group.get("hooks").children()...)
		}
	}
	return entries
}

func command(entry node) string { return entry.get("command").text() }

// wiredIn reports whether some settings run one of our commands as a hook.
func (s *commands) wiredIn(t *jsonText) bool {
	return slices.ContainsFunc(t.hookEntries(""), func(entry node) bool { return s.ours(command(entry)) })
}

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
			e.notes = append(e.notes, fmt.Sprintf("%s already runs %s in a command of your own, which was left as it is", h.Event, h.Program))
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
			e.Removed = append(e.Removed, removed{[]string{"hooks", group.parent.key()}, "{" + matcher + `"hooks":[` + e.raw(entries[i]) + "]}"})
			e.notes = append(e.notes, "replaced the "+text.Line(group.parent.key())+" hook "+text.Clip(text.Line(command(entries[i])), 100))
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
