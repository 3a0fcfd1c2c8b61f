package main

import (
	"os"

	"golang.org/x/term"

	"github.com/handoff-toolkit/handoff/cmd/internal/search"
	"github.com/handoff-toolkit/handoff/cmd/internal/terminal"
)

func terminalStyle() search.Style {
	const readable = 110 // columns
	if !terminal.Is(os.Stdout) {
		return search.Style{}
	}
	width, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0 wraps nothing
	return search.Style{Colour: os.Getenv("NO_COLOR") == "", Width: min(width, readable)}
}
