package claudecode

import (
	"slices"
	"strings"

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
		tools-used-before-summary system_instruction system-instruction background-task-output tick`

	// builtIns steer the client and ask nothing of the model.
	builtIns = `add-dir agents bashes branch btw bug chrome clear color compact config context copy cost
		desktop diff doctor effort exit export extra-usage fast feedback fork help hooks ide insights
		install-github-app install-slack-app keybindings login logout mcp memory migrate-installer mobile
		model new output-style passes permissions plugin plugins privacy-settings quit rate-limit-options
		recap release-notes reload-plugins remote-control remote-env rename reset resume rewind sandbox
		settings skills stats status statusline stickers tasks teleport terminal-setup theme todos tui
		upgrade usage vim voice auto-mode-setup autocompact cd focus goal heapdump list-agents plan reload-skills`
	// withRequest are the built-ins whose argument is for the model.
	withRequest = "goal plan compact"
)

// fromPerson returns the part of a prompt that a person typed, for a prompt that is known to come from
// one: what the client wraps around it is dropped, and so is a command that only steers the client.
func fromPerson(prompt string) string {
	s := strings.TrimSpace(prompt)
	if text.HasAnyPrefix(s, "<command-name>", "<command-message>") {
		// The client puts the name first for a command that it runs itself.
		builtIn := strings.HasPrefix(s, "<command-name>")
		return slashCommand(element(s, "command-name")+" "+element(s, "command-args"), builtIn)
	}
	if isTaskRecord(s) || fromTeammate(s) {
		return ""
	}
	s = withoutClientTags(s, standsApart)
	s, _, _ = strings.Cut(s, "If you need specific details from before exiting plan mode")
	s = strings.TrimSpace(s)
	if strings.HasPrefix(s, "/") {
		return slashCommand(s, false)
	}
	return s
}

// typed is fromPerson for a user message that the client may have written itself.
func typed(message string) string {
	if s := strings.TrimSpace(withoutClientTags(fromPerson(message), anywhere)); !readsAsClients(s) {
		return s
	}
	return ""
}

// readsAsClients reports whether a text is one that the client writes in the user's name.
// The reader leaves such a message out, unless its record says that a person typed it.
func readsAsClients(s string) bool {
	if s == "Warmup" || s == "Tool loaded." || s == "Continue from where you left off." {
		return true
	}
	if text.HasAnyPrefix(s, "Unknown slash command:", "Unknown skill:", "Unknown command:") {
		// The client names the command, and at most suggests another.
		_, rest, _ := strings.Cut(s, ": ")
		_, rest, _ = strings.Cut(rest, " ")
		return rest == "" || strings.HasPrefix(rest, "Did you mean")
	}
	return text.HasAnyPrefix(s, "Caveat: The messages below were generated", "Base directory for this skill:",
		"Stop hook feedback:", "[Image: source:", "[Image: original ", "Operation stopped by hook",
		goesOn, "Args from unknown skill:", "Your task is to create a detailed summary of the conversation")
}

// isTaskRecord recognises the JSON that the client queues when it starts a task.
func isTaskRecord(s string) bool {
	return strings.HasPrefix(s, "{") && strings.HasSuffix(s, "}") && field([]byte(s), "task_id") != ""
}

// fromTeammate recognises a peer's message, which has the client's own sentences around it.
func fromTeammate(s string) bool {
	return strings.Contains(text.Head(s, 400), "<teammate-message ") && strings.Contains(s, "</teammate-message>")
}

// summaryText drops the reminders that the client puts into a compaction summary.
func summaryText(s string) string { return strings.TrimSpace(withoutClientTags(s, anywhere)) }

func slashCommand(line string, builtIn bool) string {
	line = strings.TrimPrefix(strings.TrimSpace(line), "/")
	name, argument, _ := strings.Cut(line, " ")
	argument = strings.TrimSpace(argument)
	asks := text.InList(withRequest, name) && argument != "" && !text.InList("clear open off stop", argument)
	steers := builtIn || text.InList(builtIns, name)
	if name == "" || (steers && !asks) {
		return ""
	}
	return "/" + line
}

func element(s, tag string) string {
	_, s, _ = strings.Cut(s, "<"+tag+">")
	s, _, _ = strings.Cut(s, "</"+tag+">")
	return strings.TrimSpace(s)
}

func anywhere(_, _, _ string) bool { return true }

// standsApart tells an element that the client added from one that is part of the user's sentence.
func standsApart(tag, before, after string) bool {
	opensLine := before == "" || strings.HasSuffix(before, "\n")
	endsLine := after == "" || text.HasAnyPrefix(after, "\n", "\r", "<")
	if text.HasAnyPrefix(tag, "system-reminder", "ide_") {
		return opensLine || after == ""
	}
	return opensLine && endsLine
}

func withoutClientTags(s string, isClients func(tag, before, after string) bool) string {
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
			switch {
			case !closed:
				unclosed = append(unclosed, s[:n])
			case !isClients(s[:n], b.String(), rest):
			case s[:n] == "task-notification" && b.Len() == 0:
				return "" // the client adds a sentence after it
			default:
				s = strings.TrimLeft(rest, " \t\r\n")
				continue
			}
		}
		b.WriteByte('<')
	}
}
