// Package terminal is what search, sync and the installer do differently for a person. No hook links it.
package terminal

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Is reports whether a file is a terminal.
func Is(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// AskSecret reads a line without showing it.
func AskSecret(question string) (string, error) {
	fmt.Fprint(os.Stderr, question)
	defer fmt.Fprintln(os.Stderr)
	answer, err := term.ReadPassword(int(os.Stdin.Fd()))
	return string(answer), err
}

// Progress shows a bar on a terminal, once the work has proved long.
func Progress(what string, total int64) (advance func(int64)) {
	const long = 100 * time.Millisecond
	if !Is(os.Stderr) {
		return func(int64) {}
	}
	began := time.Now()
	var done int64
	var bar *progressbar.ProgressBar
	return func(more int64) {
		done += more
		if bar == nil && done < total && time.Since(began) > long {
			bar = progressbar.NewOptions64(total, progressbar.OptionSetDescription(what), progressbar.OptionSetWriter(os.Stderr),
				progressbar.OptionThrottle(long/2), progressbar.OptionSetWidth(30), progressbar.OptionClearOnFinish())
		}
		if bar != nil {
			_ = bar.Set64(done) // it is only a picture
		}
	}
}

// Confirm asks a question to which only yes is consent.
func Confirm(question string) bool {
	fmt.Fprint(os.Stderr, question+" [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // none is no
	return text.InList("y yes", strings.ToLower(strings.TrimSpace(answer)))
}
