package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/handoff-toolkit/handoff/cmd/internal/search"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func terminalStyle() search.Style {
	const readable = 110 // columns
	if !isTerminal(os.Stdout) {
		return search.Style{}
	}
	width, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0 wraps nothing
	return search.Style{Colour: os.Getenv("NO_COLOR") == "", Width: min(width, readable)}
}

// progress shows a bar on a terminal, once the work has proved long.
func progress(what string, total int64) (advance func(int64)) {
	const long = 200 * time.Millisecond
	if !isTerminal(os.Stderr) {
		return func(int64) {}
	}
	began := time.Now()
	var done int64
	var bar *progressbar.ProgressBar
	return func(bytes int64) {
		done += bytes
		if bar == nil && done < total && time.Since(began) > long {
			bar = progressbar.NewOptions64(total, progressbar.OptionSetDescription(what), progressbar.OptionSetWriter(os.Stderr),
				progressbar.OptionThrottle(long/4), progressbar.OptionSetWidth(30), progressbar.OptionClearOnFinish())
		}
		if bar != nil {
			_ = bar.Set64(done) // it is only a picture
		}
	}
}
