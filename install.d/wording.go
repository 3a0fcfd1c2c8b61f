package installd

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// wording fills in what the skills must say differently to each agent.
type wording struct {
	agent string
	// prefix comes before a skill's name, and argument stands for what the user typed after it.
	prefix, argument string
	// write says how the model hands its Notes in, and draft is the flag that then publishes them.
	write, draft string
	// trouble is the part on what to do when that fails.
	trouble string
}

func claudeWording() wording {
	return wording{
		agent: "claude", prefix: "/", argument: `"$ARGUMENTS"`, draft: "--draft", trouble: read("skills/parts/trouble.md"),
		write: "with the Write tool to `~/.cache/handoff/drafts/${CLAUDE_SESSION_ID}.md`",
	}
}

// AgentFlag returns what tells one of the programs which agent runs it, with a space before it, or nothing.
func AgentFlag(program, agent string) string {
	if agent == "claude" || !text.InList("handoff-write handoff-load handoff-stop handoff-recover-tail", program) {
		return ""
	}
	return " --agent " + agent
}

func (w wording) skill(name, bin string) string {
	skill := strings.NewReplacer(
		"{{gather}}\n", read("skills/parts/gather.md"),
		"{{notes}}\n", read("skills/parts/notes.md"),
		"{{trouble}}\n", w.trouble,
		"{{write}}", w.write,
	).Replace(read("skills/" + name + ".md"))
	replacements := []string{"{{argument}}", w.argument, "{{draft}}", w.draft, "{{prefix}}", w.prefix}
	for _, program := range Programs {
		replacements = append(replacements, "{{bin}}/"+program, bin+"/"+program+AgentFlag(program, w.agent))
	}
	return strings.NewReplacer(replacements...).Replace(skill)
}

// parts returns a skill's description, and its text without the front matter that only Claude Code reads.
func (w wording) parts(name, bin string) (description, body string) {
	front, body, _ := strings.Cut(w.skill(name, bin), "\n---\n")
	_, description, _ = strings.Cut(front, "description: ")
	description, _, _ = strings.Cut(description, "\n")
	return description, strings.TrimSpace(body) + "\n"
}
