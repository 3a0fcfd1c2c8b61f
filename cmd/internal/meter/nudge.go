package meter

import (
	"fmt"
)

// Memory is what a session has been told so far.
type Memory struct {
	Step   int64 `json:"step,omitempty"` // one past the last step that was announced
	Nudges int64 `json:"nudges,omitempty"`
	// Bytes and Tokens say where the last nudge without a window came.
	Bytes     int64 `json:"bytes,omitempty"`
	Tokens    int64 `json:"tokens,omitempty"`
	Compacted int64 `json:"compacted,omitempty"` // the compaction that we last reacted to

	Rules      int64 `json:"rules,omitempty"`       // one past the progress at which rules were last given
	RulesFresh bool  `json:"rules_fresh,omitempty"` // the briefing after a compaction held them

	// Prompts and Turns have passed since the Stop hook last ran.
	Prompts int64 `json:"prompts,omitempty"`
	Turns   int64 `json:"turns,omitempty"`
	Warned  bool  `json:"warned,omitempty"`
}

// Rearm starts over if a compaction has happened since the last prompt, and reports whether one has.
func (m *Memory) Rearm(usage Usage) bool {
	if m.Compacted == usage.Compacted {
		return false
	}
	m.Compacted, m.Step, m.Nudges, m.Bytes, m.Tokens = usage.Compacted, 0, 0, 0, 0
	return true
}

// RulesDue reports whether the rules should be given again, at progress bytes into the session.
func (m *Memory) RulesDue(progress int64, compacted bool, config Config) bool {
	due := compacted && !m.RulesFresh || m.Rules > 0 && progress+1-m.Rules >= config.ReinjectKB<<10
	if due || m.Rules == 0 || progress+1 < m.Rules {
		m.Rules = progress + 1
	}
	m.RulesFresh = false
	return due && config.ReinjectKB > 0
}

// StopIsMissing counts a prompt and the turns completed before it. It returns true once,
// when enough of both have passed without the Stop hook.
func (m *Memory) StopIsMissing(turns int64, config Config) bool {
	m.Prompts++
	m.Turns += turns
	if m.Warned || config.NoHealthWarning || min(m.Prompts, m.Turns) < config.HealthPrompts {
		return false
	}
	m.Warned = true
	return true
}

// Nudge returns what to tell the model and the user, or nothing if no new step was reached.
func (m *Memory) Nudge(f Figure, transcriptSize int64, desktop bool, config Config) (context, message string) {
	if f.Tokens == 0 || config.MaxNudges > 0 && m.Nudges >= config.MaxNudges {
		return "", ""
	}
	var due bool
	var next string
	if f.Window > 0 {
		due, next = m.reachStep(f, config)
	} else {
		due, next = m.reachTokens(f, transcriptSize, config)
	}
	if !due {
		return "", ""
	}
	if m.Nudges++; next == "" || m.Nudges == config.MaxNudges {
		next = "This is the last reminder."
	}
	return nudgeText(f, next, desktop && !config.NoDesktopMode, config.Mode == "act")
}

func (m *Memory) reachStep(f Figure, config Config) (due bool, next string) {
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

func (m *Memory) reachTokens(f Figure, transcriptSize int64, config Config) (due bool, next string) {
	repeats := !f.Disproved && config.Step > 0
	cooled := transcriptSize-m.Bytes >= config.CooldownKB<<10
	next = fmt.Sprintf("Next reminder after %d KB more transcript.", config.CooldownKB)
	if tokens := config.CooldownTokens; tokens > 0 || transcriptSize == 0 {
		if tokens == 0 {
			tokens = config.CooldownKB * 256
		}
		cooled, next = f.Tokens-m.Tokens >= tokens, fmt.Sprintf("Next reminder after %d more tokens.", tokens)
	}
	if config.ThresholdTokens == 0 || f.Tokens < config.ThresholdTokens || m.Nudges > 0 && (!repeats || !cooled) {
		return false, ""
	}
	m.Bytes, m.Tokens = transcriptSize, f.Tokens
	if !repeats {
		next = ""
	}
	return true, next
}

func nudgeText(f Figure, next string, desktop, act bool) (context, message string) {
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
		context += "Finish the step in hand, then run /handoff without asking. "
	} else {
		context += "Answer the user first. Then mention in one line, not as a question, that /handoff and /clear would give a fresh start. Do not run /handoff unless asked. "
	}
	return "<system-reminder>\n" + context + next + "\n</system-reminder>\n", message + "; /handoff, then /clear, gives a fresh start"
}
