package installd

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Wording fills in what the skills must say differently to each agent.
type Wording struct {
	Agent string
	// Prefix comes before a skill's name, and Argument stands for what the user typed after it.
	Prefix, Argument string
	// Write says how the model hands its Notes in, and Draft is the flag that then publishes them.
	Write, Draft string
	// Trouble is the part on what to do when that fails.
	Trouble string
}

func claudeWording() Wording {
	return Wording{
		Agent: "claude", Prefix: "/", Argument: `"$ARGUMENTS"`, Draft: "--draft", Trouble: read("skills/parts/trouble.md"),
		Write: "with the Write tool to `~/.cache/handoff/drafts/${CLAUDE_SESSION_ID}.md`",
	}
}

// ByCommand has the model hand its Notes in on stdin, or else as a draft at the path that a command prints.
func (w Wording) ByCommand(onStdin bool) Wording {
	w.Draft = "--draft"
	w.Write = "to the path that `{{bin}}/handoff-write --draft-path` prints"
	if onStdin {
		w.Draft = "--notes -"
		w.Write = "for stdin, not to a file: end each `handoff-write` command below with `<<'EOF'`, the Notes and `EOF`"
	}
	return w
}

// AgentFlag returns what tells one of the programs which agent runs it, with a space before it, or nothing.
func AgentFlag(program, agent string) string {
	if agent == "claude" || !text.InList("handoff handoff-write handoff-load handoff-stop handoff-recover-tail", program) {
		return ""
	}
	return " --agent " + agent
}

func (w Wording) skill(name, bin string) string {
	skill := strings.NewReplacer(
		"{{gather}}\n", read("skills/parts/gather.md"),
		"{{notes}}\n", read("skills/parts/notes.md"),
		"{{trouble}}\n", w.Trouble,
		"{{write}}", w.Write,
	).Replace(read("skills/" + name + ".md"))
	replacements := []string{"{{argument}}", w.Argument, "{{draft}}", w.Draft, "{{prefix}}", w.Prefix}
	for _, program := range Programs {
		replacements = append(replacements, "{{bin}}/"+program, bin+"/"+program+AgentFlag(program, w.Agent))
	}
	return strings.NewReplacer(replacements...).Replace(skill)
}

// Parts returns a skill's description, and its text without the front matter that only Claude Code reads.
func (w Wording) Parts(name, bin string) (description, body string) {
	front, body, _ := strings.Cut(w.skill(name, bin), "\n---\n")
	_, description, _ = strings.Cut(front, "description: ")
	description, _, _ = strings.Cut(description, "\n")
	return description, strings.TrimSpace(body) + "\n"
}

// PlainSkill returns a SKILL.md with only the front matter that all agents read.
func (w Wording) PlainSkill(name, bin string) string {
	description, body := w.Parts(name, bin)
	return "---\nname: " + name + "\ndescription: " + JSON(description) + "\n---\n\n" + body + "\n" + SkillMark + "\n"
}
