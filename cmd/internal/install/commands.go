package install

import (
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// commands writes our commands, and tells them and the bash tool's from everyone else's.
type commands struct {
	bin, userHome string
	agent         string
	hooks         []installd.Hook
	// shared means that the settings may reach someone who lacks the programs.
	shared bool
	// powerShell means that the agent runs its hooks in that.
	powerShell bool
	// outdated matches a whole command that ours replaces, and mention any use of our programs.
	outdated, mention *regexp.Regexp
}

const (
	bashScripts = `(?:write_handoff|handoff_(?:session_start|turn_append|ctx_check|compact_reset|worktree_remove|statusline))\.sh`
	// variables are settings that a user put before a command. They cannot run anything.
	variables = `(?:HANDOFF_[A-Z0-9_]+=[\w./,:-]* +)*`
	silencers = `(?: +[12]?> ?(?:/dev/null|&1))*(?: *\|\| *true)?\s*`
)

var (
	leadingVariables = regexp.MustCompile(`^` + variables)
	bashScript       = regexp.MustCompile(`(?:^|[/\s])` + bashScripts + `(?:$|[\s"')])`)
	bashPermission   = regexp.MustCompile(`^Bash\(bash [^;&|]*/bin/` + bashScripts + `\)$`)
	bashInline       = regexp.MustCompile(`^f="\$CLAUDE_PROJECT_DIR/\.claude/handoff_current\.md"; if \[ -f "\$f" \]; then echo.*; fi` + silencers + `$`)
	bashPluginLine   = regexp.MustCompile(`^bash "\$\(ls -td [^;&]*/claude-code-handoff/\*/bin/handoff_statusline\.sh [^;&]*\)"` + silencers + `$`)
)

func newCommands(bin, userHome string) *commands {
	s := &commands{
		bin:      filepath.ToSlash(bin),
		userHome: filepath.ToSlash(userHome),
		agent:    agent.Default,
		hooks:    installd.Hooks,
	}
	homes := `(?:\$HOME|\$\{HOME\}|~|` + regexp.QuoteMeta(s.userHome) + `)"?/`
	ourDir := regexp.QuoteMeta(s.bin)
	if rest, ok := s.underHome(); ok {
		ourDir = homes + regexp.QuoteMeta(rest)
	}
	program := ourDir + `(?:/\.)?/handoff-(?:write|load|stop|statusline)`
	script := `(?:` + homes + `\.claude/bin|` + ourDir + `)/` + bashScripts
	s.outdated = regexp.MustCompile(`^` + variables + `(?:(?:\S*/)?bash +)?["']?(?:` + program + `|` + script + `)["']?` +
		`(?: +--if-curated| +--if-stale-by(?:[ =]\d+)?)?` + silencers + `$`)
	s.mention = regexp.MustCompile(program + `(?:$|[\s"';|&)])`)
	return s
}

func (s *commands) underHome() (string, bool) { return strings.CutPrefix(s.bin, s.userHome+"/") }

// program spells a program for a hook. $HOME keeps the user's name out of shared settings.
func (s *commands) program(name string) string {
	if rest, ok := s.underHome(); ok && text.Only(rest, "/._- ") {
		return `"$HOME/` + rest + "/" + name + `"`
	}
	if s.powerShell {
		return "'" + strings.ReplaceAll(s.bin+"/"+name, "'", "''") + "'"
	}
	return text.Shell(s.bin + "/" + name)
}

// typed spells the programs' directory as the model and the user type it.
func (s *commands) typed() string { return cli.ShellDir(s.bin, s.userHome) }

// forAgent returns the same for another agent's hooks.
func (s *commands) forAgent(name string) *commands {
	other := *s
	other.agent = name
	other.powerShell = runtime.GOOS == "windows" && name != agent.Default
	return &other
}

func (s *commands) hook(h installd.Hook) string { return s.spell(h, s.shared) }

func (s *commands) spell(h installd.Hook, shared bool) string {
	switch {
	case s.powerShell: // version 5.1 has no ||
		return "& " + s.program(h.Program) + installd.AgentFlag(h.Program, s.agent) + h.Args + "; exit 0"
	case s.agent != agent.Default: // there, a missing program could block the prompt
		return s.program(h.Program) + installd.AgentFlag(h.Program, s.agent) + h.Args + " || true"
	case shared:
		// A colleague who lacks the program sees nothing. Any other failure shows, and never blocks as status 2 would.
		complains := "{ echo '" + h.Program + " failed; run handoff-install --doctor' >&2; exit 1; }"
		return s.secondCopy(h) + " || [ ! -e " + s.program(h.Program) + " ] || " + complains
	}
	return s.program(h.Program) + h.Args
}

// secondCopy has a dot, which tells the program so if the user's own settings run it too.
func (s *commands) secondCopy(h installd.Hook) string {
	return s.program("./"+h.Program) + h.Args + " 2>/dev/null"
}

// runs reports whether command is a hook's, in any spelling that an install has written.
func (s *commands) runs(command string, h installd.Hook) bool {
	command = withoutVariables(command)
	inSh := *s
	inSh.powerShell = false
	return slices.Contains([]string{s.spell(h, false), s.spell(h, true), inSh.spell(h, false), s.secondCopy(h) + " || true"}, command)
}

// shell returns the arguments that run a command as the agent does.
func (s *commands) shell(command string) []string {
	if s.powerShell {
		return []string{"powershell", "-NoProfile", "-Command", command}
	}
	return []string{"sh", "-c", command}
}

func (s *commands) statusLine() string { return s.program("handoff-statusline") }

func (s *commands) permissions() []string {
	return append(installd.Permissions(s.typed()), installd.SkillPermission)
}

// ours reports whether command is one that we write. Only such a command is ever run or removed.
func (s *commands) ours(command string) bool {
	isHook := slices.ContainsFunc(s.hooks, func(h installd.Hook) bool { return s.runs(command, h) })
	return isHook || withoutVariables(command) == s.statusLine()
}

func withoutVariables(command string) string { return leadingVariables.ReplaceAllString(command, "") }

// replaces reports whether command is the bash tool's, or an older spelling of ours, and nothing more.
func (s *commands) replaces(command string) bool {
	if s.ours(command) {
		return false
	}
	return s.outdated.MatchString(command) || bashInline.MatchString(command) || bashPluginLine.MatchString(command)
}

// wrap passes the old command to a shell of its own: pasted raw, it would break on ; and take stdin.
func (s *commands) wrap(command string) string {
	return s.statusLine() + " -- sh -c " + text.Shell(command)
}

func (s *commands) unwrap(command string) (inner string, wrapped bool) {
	inner = strings.TrimSuffix(strings.TrimPrefix(command, s.statusLine()+" -- sh -c '"), "'")
	inner = strings.ReplaceAll(inner, `'\''`, "'")
	return inner, s.wrap(inner) == command
}
