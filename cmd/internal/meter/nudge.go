package meter

import (
	"fmt"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
)

// Rearm starts over if a compaction has happened since the last prompt, and reports whether one has.
func Rearm(m *sessionlog.Reminders, usage sessionlog.Usage) bool {
	if m.Compacted == usage.Compacted {
		return false
	}
	m.Compacted = usage.Compacted
	m.Step = 0
	m.Nudges = 0
	m.Bytes = 0
	m.Tokens = 0
	return true
}

// RulesDue reports whether the rules should be given again, at progress bytes into the session.
func RulesDue(m *sessionlog.Reminders, progress int64, compacted bool, config Config) bool {
	lost := compacted && !m.RulesFresh
	farBack := m.Rules > 0 && progress+1-m.Rules >= config.ReinjectKB<<10
	due := lost || farBack
	if due || m.Rules == 0 || progress+1 < m.Rules {
		m.Rules = progress + 1
	}
	m.RulesFresh = false
	return due && config.ReinjectKB > 0
}

// StopRan notes that the Stop hook works.
func StopRan(m *sessionlog.Reminders) {
	m.Prompts = 0
	m.Turns = 0
}

// StopIsMissing counts a prompt and the turns completed before it. It returns true once,
// when enough of both have passed without the Stop hook.
func StopIsMissing(m *sessionlog.Reminders, turns int64, config Config) bool {
	m.Prompts++
	m.Turns += turns
	if m.Warned || config.NoHealthWarning || min(m.Prompts, m.Turns) < config.HealthPrompts {
		return false
	}
	m.Warned = true
	return true
}

// Nudge returns what to tell the model and the user, or nothing if no new step was reached.
// skill is what the user types to save a handoff.
func Nudge(m *sessionlog.Reminders, f Figure, transcriptSize int64, desktop bool, skill string, config Config) (context, message string) {
	capped := config.MaxNudges > 0 && m.Nudges >= config.MaxNudges
	if f.Tokens == 0 || capped {
		return "", ""
	}
	var due bool
	var next string
	if f.Window > 0 {
		due, next = reachStep(m, f, config)
	} else {
		due, next = reachTokens(m, f, transcriptSize, config)
	}
	if !due {
		return "", ""
	}
	m.Nudges++
	if next == "" || m.Nudges == config.MaxNudges {
		next = "This is the last reminder."
	}
	return nudgeText(f, next, skill, desktop && !config.NoDesktopMode, config.Mode == "act")
}

func reachStep(m *sessionlog.Reminders, f Figure, config Config) (due bool, next string) {
	if f.Overdue {
		f.Percent = max(f.Percent, config.Threshold)
	}
	if 2*f.Percent < m.Step-1 {
		m.Step = 0 // no wobble is that deep: the conversation was rewound or trimmed
	}
	step := config.Threshold
	if config.Step > 0 {
		step += (f.Percent - step) / config.Step * config.Step
	}
	if f.Percent < config.Threshold || step < m.Step {
		return false, ""
	}
	m.Step = step + 1
	if config.Step > 0 && step+config.Step < 100 {
		next = fmt.Sprintf("Next reminder at %d%%.", step+config.Step)
	}
	return true, next
}

func reachTokens(m *sessionlog.Reminders, f Figure, transcriptSize int64, config Config) (due bool, next string) {
	repeats := !f.Disproved && config.Step > 0
	cooled := transcriptSize-m.Bytes >= config.CooldownKB<<10
	next = fmt.Sprintf("Next reminder after %d KB more transcript.", config.CooldownKB)
	if tokens := config.CooldownTokens; tokens > 0 || transcriptSize == 0 {
		if tokens == 0 {
			tokens = config.CooldownKB * 256
		}
		cooled = f.Tokens-m.Tokens >= tokens
		next = fmt.Sprintf("Next reminder after %d more tokens.", tokens)
	}
	reached := config.ThresholdTokens > 0 && f.Tokens >= config.ThresholdTokens
	mayRepeat := repeats && cooled
	if !reached || (m.Nudges > 0 && !mayRepeat) {
		return false, ""
	}
	m.Bytes = transcriptSize
	m.Tokens = f.Tokens
	if !repeats {
		next = ""
	}
	return true, next
}

func nudgeText(f Figure, next, skill string, desktop, act bool) (context, message string) {
	context = fmt.Sprintf("Context at ~%d tokens (from %s)", f.Tokens, f.TokenSource)
	message = fmt.Sprintf("context at %dk tokens, window unknown (HANDOFF_CTX_WINDOW_TOKENS sets it)", f.Tokens/1000)
	if f.Window > 0 {
		context += fmt.Sprintf(", %d%% of a %d-token window (from %s). ", f.Percent, f.Window, f.WindowSource)
		message = fmt.Sprintf("context at %d%% (%dk/%dk)", f.Percent, f.Tokens/1000, f.Window/1000)
	} else {
		context += ". The size of the window is unknown, so give no percentage. "
	}
	if f.TokenSource == fromEstimate {
		message += ", a rough estimate"
	}
	if desktop {
		context += "If the desktop app's own meter differs, it is right. "
	}
	if act {
		context += "Finish the step in hand, then run " + skill + " without asking. "
	} else {
		context += "Answer the user first. Then mention in one line, not as a question, that " + skill + " and /clear would give a fresh start. " +
			"Do not run " + skill + " unless asked. "
	}
	return "<system-reminder>\n" + context + next + "\n</system-reminder>\n", message + "; " + skill + ", then /clear, gives a fresh start"
}
