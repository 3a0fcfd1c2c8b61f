package install

import (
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

// wire returns content with our entries in it, and updates w to match.
func wire(content string, s *commands, w *wiring, want wantedSettings) (wired string, notes []string, err error) {
	t, err := parseJSON(content)
	if err != nil {
		return "", nil, err
	}
	if err := t.checkShape(); err != nil {
		return "", nil, err
	}
	e := &editor{jsonText: t, commands: s, wiring: w}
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
	e := &editor{jsonText: t, commands: s, wiring: w}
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
