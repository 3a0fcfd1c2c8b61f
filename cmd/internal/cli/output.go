package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Warnf writes a diagnostic to stderr.
func (c *Call) Warnf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", c.Name, text.Printable(fmt.Sprintf(format, args...)))
}

// Tellf says something that the user must see: in a hook's one line, or else on stderr.
func (c *Call) Tellf(format string, args ...any) {
	c.telling.Lock()
	defer c.telling.Unlock()
	if !c.IsHook() {
		c.Warnf(format, args...)
	} else if notice := fmt.Sprintf(format, args...); !slices.Contains(c.notices, notice) {
		c.notices = append(c.notices, notice)
	}
}

// TellOnce is Tellf for a condition that lasts, which a session's hooks mention only once.
func (c *Call) TellOnce(notice string) {
	if !c.IsHook() || c.Home.MarkTold(c.Hook.Session, notice) {
		c.Tellf("%s", notice)
	}
}

// command spells a sibling tool as the model must type it to match its permission rule.
func (c *Call) command(tool string) string {
	return c.program(tool) + installd.AgentFlag(tool, c.Agent.Traits().Name)
}

func (c *Call) program(tool string) string {
	if !filepath.IsAbs(os.Args[0]) {
		return tool
	}
	dir := filepath.ToSlash(filepath.Dir(os.Args[0]))
	if sys.Exists(filepath.Join(dir, "..", ".claude-plugin")) && !strings.ContainsAny(dir, "$`\"\\!") {
		return `"` + dir + `"/` + tool // as in the plugin's skills
	}
	return ShellDir(dir, c.Home.UserHome) + "/" + tool
}

// ShellDir spells a directory for a shell. Under home it starts with ~, which is safe whatever
// the home's name holds.
func ShellDir(dir, home string) string {
	dir = filepath.ToSlash(dir)
	if rest, ok := strings.CutPrefix(dir, filepath.ToSlash(home)+"/"); ok && home != "" && text.Only(rest, "/._-") {
		return "~/" + rest
	}
	if text.Only(dir, "/._-:") {
		return dir
	}
	return text.Shell(dir)
}

// PrintJSON writes v to stdout as one line.
func PrintJSON(v any) error { return text.WriteJSON(os.Stdout, v) }

// Print writes data to stdout as JSON if that was asked for, and otherwise plain.
func Print(asJSON bool, data any, plain string) error {
	if asJSON {
		return PrintJSON(data)
	}
	_, err := os.Stdout.WriteString(plain)
	return err
}
