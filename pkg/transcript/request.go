package transcript

import (
	"bytes"
	"slices"
	"strings"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

const (
	summaryOpening  = "This session is being continued from a previous conversation"
	interruptNotice = "[Request interrupted"

	// clientTags wrap text that the client or an editor put into a user message.
	clientTags = `system-reminder command-name command-message command-args command-contents
		local-command-stdout local-command-stderr local-command-caveat bash-input bash-stdout bash-stderr
		bash-notification task-notification agent-notification teammate-message user-prompt-submit-hook
		session-start-hook post-tool-use-hook ide_opened_file ide_selection ide_diagnostics
		system_instruction system-instruction background-task-output tick`

	// builtIns steer the client and ask nothing of the model.
	builtIns = `add-dir agents bashes branch btw bug chrome clear color compact config context copy cost
		desktop diff doctor effort exit export extra-usage fast feedback fork help hooks ide insights
		install-github-app install-slack-app keybindings login logout mcp memory migrate-installer mobile
		model new output-style passes permissions plugin plugins privacy-settings quit rate-limit-options
		recap release-notes reload-plugins remote-control remote-env rename reset resume rewind sandbox
		settings skills stats status statusline stickers tasks teleport terminal-setup theme todos tui
		upgrade usage vim voice`
)

// typed returns the part of a user message that a person typed.
func typed(s string) string {
	s = strings.TrimSpace(s)
	if text.HasAnyPrefix(s, "<command-name>", "<command-message>") {
		return slashCommand(element(s, "command-name") + " " + element(s, "command-args"))
	}
	s = strings.TrimSpace(withoutClientTags(s))
	if s == "Warmup" || s == "Tool loaded." || s == "Continue from where you left off." || text.HasAnyPrefix(s,
		"Caveat: The messages below were generated", "Base directory for this skill:", "Stop hook feedback:",
		"[Image: source:", "[Image: original ", "Unknown slash command:", "Unknown skill:", "Unknown command:",
		"Operation stopped by hook", "Your task is to create a detailed summary of the conversation") {
		return ""
	}
	if strings.HasPrefix(s, "/") {
		return slashCommand(s)
	}
	return s
}

func slashCommand(line string) string {
	line = strings.TrimPrefix(strings.TrimSpace(line), "/")
	name, _, _ := strings.Cut(line, " ")
	if name == "" || line == "plan" || text.InList(builtIns, name) {
		return ""
	}
	return "/" + line
}

func element(s, tag string) string {
	_, s, _ = strings.Cut(s, "<"+tag+">")
	s, _, _ = strings.Cut(s, "</"+tag+">")
	return strings.TrimSpace(s)
}

func withoutClientTags(s string) string {
	var b strings.Builder
	var unclosed []string
	for {
		before, after, found := strings.Cut(s, "<")
		b.WriteString(before)
		if !found {
			return b.String()
		}
		s = after
		if n := strings.IndexAny(text.Head(s, 32), " >"); n > 0 && text.InList(clientTags, s[:n]) && !slices.Contains(unclosed, s[:n]) {
			_, rest, closed := strings.Cut(s, "</"+s[:n]+">")
			if s[:n] == "task-notification" && b.Len() == 0 {
				return "" // the client adds a sentence after it
			}
			if closed {
				s = strings.TrimLeft(rest, " \t\r\n")
				continue
			}
			unclosed = append(unclosed, s[:n])
		}
		b.WriteByte('<')
	}
}

// request emits what the user typed, unless the queue has just done so.
func (p *parser) request(body string, midTurn bool) {
	if body == "" {
		return
	}
	c := p.cursor
	if !p.base.Subagent {
		key := text.Hash(body)
		if i := slices.Index(c.Delivered, key); i >= 0 && midTurn {
			c.Delivered = slices.Delete(c.Delivered, i, i+1)
			return
		}
		p.take(func(e *Event) bool { return e.Kind == Request && e.Tool.ID == key })
		if !midTurn {
			p.endTurn()
		}
	}
	e := p.event(Request, body)
	e.MidTurn = midTurn
	if !midTurn && !e.Subagent {
		parent := string(p.parent[:min(len(p.parent), 64)])
		e.Replaces = parent != "" && parent == c.Parent
		c.Parent = parent
	}
	p.emit(e)
}

// queue follows the prompts typed while the model works. Some clients record them nowhere else.
// The client's own notices keep their place in it, with no text, so that removals line up.
func (p *parser) queue(operation string, content []byte) {
	kind := jsonparser.String
	if bytes.HasPrefix(content, []byte(`[{"`)) {
		kind = jsonparser.Array
	}
	body := typed(contentText(content, kind))
	key := text.Hash(body)
	queued := func(e *Event) bool { return e.Kind == Request && (content == nil || e.Tool.ID == key) }
	switch operation {
	case "enqueue":
		e := p.event(Request, body)
		e.MidTurn = true
		e.Tool = &Tool{ID: key}
		p.wait(e)
	case "dequeue": // a user record follows
		p.take(queued)
		p.dequeued = true
	case "popAll": // taken back into the editor
		p.cursor.Waiting = slices.DeleteFunc(p.cursor.Waiting, func(e Event) bool { return e.Kind == Request })
	case "remove":
		if e, ok := p.take(queued); ok && e.Text != "" {
			p.cursor.Delivered = append(p.cursor.Delivered[max(0, len(p.cursor.Delivered)-maxWaiting):], e.Tool.ID)
			e = p.event(Request, e.Text)
			e.MidTurn = true
			p.emit(e)
		}
	}
}
