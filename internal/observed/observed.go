// Package observed names the parts of the Observed report. The digest writes them,
// and the briefing reads them back from a document to decide what to cut.
package observed

// Headings.
const (
	Session   = "Session"
	Requests  = "Requests, oldest first"
	Decisions = "The user's decisions"
	Files     = "Files changed"
	Commits   = "Commits and pull requests"
	Check     = "Last check"
	Todos     = "Open to-dos"
	Claims    = "What the model said last (claims, not facts)"
)

// Starts of lines.
const (
	Latest  = "- Latest: "
	Answers = "  - in answer to: "
	// ByShell follows the name of a file that no edit tool changed.
	ByShell = ", by a shell command or outside the session"
)
