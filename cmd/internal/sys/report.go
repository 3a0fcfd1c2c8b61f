package sys

// Reporter takes what the user should hear.
type Reporter interface {
	// Tellf says something that the user must see.
	Tellf(format string, args ...any)
	// TellOnce is Tellf for a condition that lasts, which a session's hooks mention only once.
	TellOnce(notice string)
	// Warnf gives a diagnostic, which the user of a hook may never see.
	Warnf(format string, args ...any)
}
