package briefing

// AskForNotes is what the model is told in mid-turn. why names the cause, and how the way to hand them in.
func AskForNotes(why, how string) string {
	return "<system-reminder>\nFrom the handoff tool: " + why + ". Save Notes now, so that the work survives that. " + how + `
Use the headings that apply: ## Goal, ## Status, ## Key decisions, ## Open threads, ## Don't do, and ## Next step with one literal action and a **DoD:** line.
Keep exact ids, values and error texts, the reasons for decisions, and what was tried and failed. Leave out the requests, changed files and commits, which are recorded already, and any secret. Stay under 3,000 bytes.
Then go on with the task where you stopped. Do not end your turn or ask the user because of this.
</system-reminder>
`
}
