package claudecode

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Env is what the client tells its children through variables.
type Env struct {
	Home string
	// ConfigDir is the client's own directory. A project's settings can move neither it nor Home.
	ConfigDir string
	// BashHome is CLAUDE_HOME, which only the bash tool knew. A project's settings can set it.
	BashHome string
	// CustomConfigDir reports that CLAUDE_CONFIG_DIR is set.
	CustomConfigDir bool
	ProjectDir      string // where the client was launched; the Bash tool lacks it
	Session         string
	PID             int
	Unattended      bool
	Desktop         bool
	No1M            bool
}

// ReadEnv reads the process's environment.
func ReadEnv() Env {
	home, _ := os.UserHomeDir() // with no home, nothing is kept outside the project
	pid, _ := strconv.Atoi(os.Getenv("CLAUDE_PID"))
	attended, entrypoint := os.Getenv("CLAUDE_CODE_SESSION_ATTENDED"), os.Getenv("CLAUDE_CODE_ENTRYPOINT")
	e := Env{
		Home:       home,
		ConfigDir:  os.Getenv("CLAUDE_CONFIG_DIR"),
		BashHome:   os.Getenv("CLAUDE_HOME"),
		ProjectDir: os.Getenv("CLAUDE_PROJECT_DIR"),
		Session:    os.Getenv("CLAUDE_CODE_SESSION_ID"),
		PID:        max(0, pid),
		Unattended: attended == "0" || attended == "" && entrypoint == "sdk-cli",
		Desktop:    entrypoint == "claude-desktop",
		No1M:       os.Getenv("CLAUDE_CODE_DISABLE_1M_CONTEXT") == "1",
	}
	if e.CustomConfigDir = e.ConfigDir != ""; !e.CustomConfigDir && home != "" {
		e.ConfigDir = filepath.Join(home, ".claude")
	}
	return e
}

// UserDir names something in the client's directory. With no home it names a path that cannot
// exist, so that nothing lands in the working directory.
func (e Env) UserDir(names ...string) string {
	return filepath.Join(append([]string{cmp.Or(e.ConfigDir, filepath.Join(os.DevNull, "HOME is not set"))}, names...)...)
}

// AutoCompactWindow returns the size at which the user has the client compact, or 0.
func (e Env) AutoCompactWindow(root string) int64 {
	if n, err := strconv.ParseInt(os.Getenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW"), 10, 64); err == nil && n > 0 {
		return n
	}
	for _, path := range []string{filepath.Join(root, ".claude", "settings.local.json"), filepath.Join(root, ".claude", "settings.json")} {
		if settings, _, err := sys.Read(path, MaxSettings); err == nil {
			if n := autoCompactWindow([]byte(settings)); n > 0 {
				return n
			}
		}
	}
	settings, _ := os.ReadFile(e.UserDir("settings.json")) // often a symlink, and often absent
	return autoCompactWindow(settings)
}

// MaxSettings is the size of the largest settings file that we read.
const MaxSettings = 4 << 20

func autoCompactWindow(settings []byte) int64 {
	n, _ := jsonparser.GetInt(object(settings), "autoCompactWindow") // 0 if absent
	return max(0, n)
}

// Window returns a model's context window, or 0 if its id does not settle it.
func (e Env) Window(model string) int64 {
	const small, large = 200_000, 1_000_000
	if i := strings.LastIndex(model, "anthropic."); i >= 0 {
		model = model[i+len("anthropic."):]
	}
	model, _, _ = strings.Cut(model, "@")
	if i := strings.LastIndex(model, "-v"); i >= 0 && strings.Trim(model[i+2:], "0123456789:") == "" {
		model = model[:i]
	}
	if i := len(model) - len("-20060102"); i > 0 && model[i] == '-' && strings.Trim(model[i+1:], "0123456789") == "" {
		model = model[:i]
	}
	name, ok := strings.CutPrefix(model, "claude-")
	if !ok {
		return 0
	}
	switch name {
	case "opus-4-5", "sonnet-4-5", "haiku-4-5":
		return small
	case "fable-5", "fable-5-1", "fable-5-2", "mythos-5", "mythos-5-1", "mythos-5-2", "mythos-preview",
		"opus-4-7", "opus-4-8", "opus-5", "opus-5-5", "sonnet-5", "sonnet-5-5", "haiku-5-5":
		if e.No1M {
			return small
		}
		return large
	}
	return 0
}
