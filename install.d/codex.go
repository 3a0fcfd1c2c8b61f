package installd

// CodexHooks must never change: Codex asks the user to approve a hook again after any edit.
var CodexHooks = []Hook{
	{Event: "SessionStart", Program: "handoff-load"},
	{Event: "UserPromptSubmit", Program: "handoff-stop"},
	{Event: "Stop", Program: "handoff-stop"},
	{Event: "PreCompact", Program: "handoff-write", Args: " --if-curated"},
	{Event: "PostCompact", Program: "handoff-stop"},
	{Event: "SessionEnd", Program: "handoff-write", Args: " --if-curated", Timeout: 3},
	{Event: "SubagentStart", Program: "handoff-stop"},
}

// CodexFiles returns the skills, by their paths in Codex's directory. A shell spells the programs' directory as bin.
func CodexFiles(bin string) map[string]string {
	w := wording{
		agent: "codex", prefix: "$", argument: "whatever the user wrote after the skill's name", draft: "--notes -",
		write:   "for stdin, not to a file: end each `handoff-write` command below with `<<'EOF'`, the Notes and `EOF`",
		trouble: "In the sandbox the command prints the path of a draft, which a hook publishes when your turn ends. That is success: ask for no approval.\n",
	}
	tree := map[string]string{}
	for _, name := range Skills {
		description, body := w.parts(name, bin)
		tree["skills/"+name+"/SKILL.md"] = "---\nname: " + name + "\ndescription: " + JSON(description) + "\n---\n\n" + body + "\n" + SkillMark + "\n"
	}
	return tree
}
