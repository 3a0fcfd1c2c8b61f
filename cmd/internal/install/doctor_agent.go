package install

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// agentDoctor is the doctor as one agent's own checks see it.
type agentDoctor struct {
	doctor *doctor
	target
}

func (d agentDoctor) checkFiles() {
	sound := true
	for _, f := range d.Files {
		check, name := d.Name, f.Path
		if f.Skill != "" {
			check = "skills"
			name = d.SkillPrefix + f.Skill
		}
		switch content, err := os.ReadFile(f.Path); {
		case err != nil:
			d.doctor.add(broken, check, d.Reinstall(), "%s is missing", name)
		case string(content) == f.Content:
			continue
		case !strings.Contains(string(content), installd.SkillMark):
			d.doctor.add(warn, check, d.Reinstall()+", which keeps a backup", "%s belongs to another tool", name)
		default:
			d.doctor.add(note, check, d.Reinstall()+", which keeps your edits in a backup", "%s is edited, or from another version", name)
		}
		sound = false
	}
	if sound {
		d.Passf("%s has %s%s", d.Title, d.SkillPrefix, strings.Join(installd.Skills, ", "+d.SkillPrefix))
	}
}

// checkShell runs one of our programs as the agent would: in its shell, and as its hooks spell it.
func (d agentDoctor) checkShell() {
	command := d.hook(installd.Hook{Program: "handoff-stop", Args: " --version"})
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	shell := d.shell(command)
	cmd := exec.CommandContext(ctx, shell[0], shell[1:]...)
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); !strings.Contains(string(out), "handoff-stop "+installd.Version) {
		d.Failf(d.Reinstall(), "%s does not run its hooks: %s", shell[0], text.Clip(cmp.Or(string(out), fmt.Sprint(err)), 300))
	}
}

func (d agentDoctor) Passf(format string, args ...any) { d.doctor.add(ok, d.Name, "", format, args...) }

func (d agentDoctor) Warnf(fix, format string, args ...any) {
	d.doctor.add(warn, d.Name, fix, format, args...)
}

func (d agentDoctor) Failf(fix, format string, args ...any) {
	d.doctor.add(broken, d.Name, fix, format, args...)
}

func (d agentDoctor) Reinstall() string { return "run handoff-install --agent " + d.Name }

func (agentDoctor) ClientVersion(program string) string { return versionOf(program) }

func (d agentDoctor) HooksFile() (agent.HooksFile, error) {
	seen := agent.HooksFile{Path: d.Wiring.HooksFile, Ours: map[string][2]int{}}
	t, err := d.doctor.settings.parse(seen.Path)
	if err != nil {
		return seen, err
	}
	seen.ByteOrderMark = t.bom != ""
	for _, member := range t.get().children() {
		seen.Keys = append(seen.Keys, member.key())
	}
	for _, h := range d.Hooks {
		for _, entry := range slices.Backward(t.hookEntries(h.Event)) {
			if withoutVariables(command(entry)) == d.hook(h) {
				seen.Ours[h.Event] = [2]int{entry.parent.parent.index, entry.index}
			}
		}
	}
	return seen, nil
}

func (agentDoctor) ParseTOML(content string, into any) error {
	_, err := toml.Decode(sys.Decode(content), into)
	return err
}

func (agentDoctor) ParseJSON(content string, into any) error {
	t, err := parseJSON(withoutComments(sys.Decode(content)))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(t.body), into)
}

// withoutComments blanks them out, so that lines and columns stay.
func withoutComments(content string) string {
	stringOrComment := regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"|//[^\n]*|/\*.*?\*/`)
	visible := regexp.MustCompile(`[^\n]`)
	return stringOrComment.ReplaceAllStringFunc(content, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return visible.ReplaceAllString(found, " ")
	})
}
