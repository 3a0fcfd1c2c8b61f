// Package e2e tests the built programs: through scripts in testdata/script, through seeded
// models of several terminals, and inside the real client when CLAUDE_BIN names one.
package e2e
