package claudecode

import (
	"cmp"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// failure tells a call that was refused or cut off from one that ran and failed.
// It returns the text that the result keeps.
func failure(tool *transcript.Tool, message string, r *record) string {
	opening := text.Head(strings.TrimPrefix(strings.TrimPrefix(message, "<tool_use_error>"), "Error: "), 1000)
	kind := string(r.denial)
	cutOff := text.HasAnyPrefix(opening, interruptNotice, "[Tool result missing", "[Tool call interrupted", "Interrupted by user")
	if cutOff || kind == "interrupted" {
		tool.Outcome = transcript.Unknown
		return ""
	}
	by, refused := refuserByWording(opening)
	if kind != "" {
		by = refuserByKind(r, by, refused)
	} else if !refused {
		tool.Outcome = transcript.Failed
		return message
	}
	tool.Outcome = transcript.Denied
	tool.RefusedBy = by
	if by != "" {
		return ""
	}
	return usersReason(message)
}

// refuserByKind reads the fields of newer clients. Neither "user-rejected" nor "user_reject"
// there means that a person refused.
func refuserByKind(r *record, byWording string, worded bool) string {
	kind := string(r.denial)
	source := field(r.decision, "source")
	switch {
	case r.deniedByPerson:
		return ""
	case strings.HasPrefix(kind, "automode"):
		return transcript.ByAutoMode
	case source == "hook":
		return transcript.ByHook
	case kind == "permission-rule":
		return cmp.Or(byWording, transcript.ByRule)
	case source == "config":
		return transcript.ByPrintMode
	case worded:
		return byWording
	}
	return transcript.ByClient
}

func refuserByWording(opening string) (by string, refused bool) {
	firstLine, _, _ := strings.Cut(opening, "\n")
	switch {
	case text.HasAnyPrefix(opening, "Exit code"):
		return "", false
	case text.HasAnyPrefix(opening, "The user doesn't want to", "User rejected", "Permission for this tool use was denied"):
		return "", true
	case text.HasAnyPrefix(opening, "PreToolUse:", "Hook PreToolUse", "Blocked by hook"),
		strings.Contains(firstLine, "operation blocked by hook"):
		return transcript.ByHook, true
	case strings.HasPrefix(opening, "Permission for this") && text.ContainsAny(opening, "auto mode", "classifier"):
		return transcript.ByAutoMode, true
	case strings.HasPrefix(opening, "Permission to use") && strings.Contains(opening, "denied"):
		return transcript.ByRule, true
	case strings.HasPrefix(opening, "Claude requested permissions to"),
		text.ContainsAny(firstLine, "requires approval", "require approval", "requires manual approval"):
		return transcript.ByPrintMode, true
	case strings.HasPrefix(opening, "Permission for this"):
		return transcript.ByClient, true
	}
	return "", false
}

func usersReason(message string) string {
	_, reason, found := strings.Cut(message, "the user said:")
	if !found {
		_, reason, _ = strings.Cut(message, "reason for the rejection:")
	}
	reason, _, _ = strings.Cut(reason, "\n\nNote: The user's next message")
	reason = strings.TrimSpace(withoutClientTags(reason, anywhere))
	if strings.HasPrefix(reason, "The user wants to clarify") {
		return "" // the client's own words, for a question that was not answered
	}
	return reason
}
