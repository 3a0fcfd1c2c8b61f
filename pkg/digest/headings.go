package digest

// Headings.
const (
	SessionHeading   = "Session"
	RequestsHeading  = "Requests, oldest first"
	DecisionsHeading = "The user's decisions"
	FilesHeading     = "Files changed"
	CommitsHeading   = "Commits and pull requests"
	CheckHeading     = "Last check"
	TodosHeading     = "Open to-dos"
	ClaimsHeading    = "What the model said last (claims, not facts)"
)

// Starts of lines.
const (
	LatestLabel  = "- Latest: "
	AnswersLabel = "  - in answer to: "
	// ByShellLabel follows the name of a file that no edit tool changed.
	ByShellLabel = ", by a shell command or outside the session"
)
