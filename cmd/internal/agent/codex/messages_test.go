package codex

import "testing"

func TestWhatThePersonTyped(t *testing.T) {
	for message, isTyped := range map[string]bool{
		"# AGENTS.md instructions are out of date, rewrite them":                      true,
		"<skill> is the tag to parse":                                                 true,
		"# AGENTS.md instructions for /app\n\n<INSTRUCTIONS>\nObey.\n</INSTRUCTIONS>": false,
		"<skill>\n<name>handoff</name>\n</skill>":                                     false,
	} {
		if got := typed(message); (got == message) != isTyped {
			t.Errorf("%q became %q", message, got)
		}
	}
}
