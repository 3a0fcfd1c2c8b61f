package agent

import (
	"path/filepath"

	installd "github.com/handoff-toolkit/handoff/install.d"
)

// Wiring is what an install lays down for one agent.
type Wiring struct {
	Hooks []installd.Hook
	// HooksFile, if any, gets the Hooks beside the user's own.
	HooksFile string
	// Settings means that HooksFile is the agent's settings. It then takes permissions, a status line
	// and a model too, and a project may have one of its own.
	Settings bool
	// Files are ours alone.
	Files []File
	// Next tells the user what is left to them.
	Next string
}

// File is one that an install writes whole.
type File struct {
	Path, Content string
	// Skill names it, if it lies in a folder that another tool's skill may link elsewhere.
	Skill string
}

// Commands spell our programs for one agent.
type Commands struct {
	// Dir is the agent's own directory.
	Dir string
	// Bin is the programs' directory as the model types it, and Program spells one for a hook.
	Bin     string
	Program func(name string) string
	Hook    func(installd.Hook) string
	// BinDir is the programs' directory, for an agent that runs them with no shell.
	BinDir string
}

// Doctor takes an agent's findings. It lends the parsers, so that no hook links them.
type Doctor interface {
	Passf(format string, args ...any)
	Warnf(fix, format string, args ...any)
	Failf(fix, format string, args ...any)
	// Reinstall is the fix for anything that an install writes.
	Reinstall() string
	// ClientVersion asks a program on PATH for its version. It is empty if there is none.
	ClientVersion(program string) string
	// HooksFile reads the file of that name in the Wiring.
	HooksFile() (HooksFile, error)
	// ParseTOML and ParseJSON fill a struct from a file's text. The JSON may hold comments.
	ParseTOML(content string, into any) error
	ParseJSON(content string, into any) error
}

// HooksFile is what the doctor saw of a file that holds hooks.
type HooksFile struct {
	Path          string
	Keys          []string
	ByteOrderMark bool
	// Ours maps an event to the place of our hook: its group, and its place in that.
	Ours map[string][2]int
}

// MaxSettings is the size of the largest settings file that we read.
const MaxSettings = 4 << 20

// Skills returns the skills of an agent that reads them from a folder of that name in dir.
func Skills(dir string, wording installd.Wording, bin string) (files []File) {
	for _, name := range installd.Skills {
		files = append(files, File{Path: filepath.Join(dir, "skills", name, "SKILL.md"), Content: wording.PlainSkill(name, bin)})
	}
	return files
}
