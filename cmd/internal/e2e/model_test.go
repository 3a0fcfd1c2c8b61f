//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// savedNotes is the model's record of one handoff.
type savedNotes struct {
	step       string
	items      []string // its open threads, the carried ones included
	superseded bool
}

// terminal is what the model expects of one client.
type terminal struct {
	letter    byte
	session   string // empty while no client runs
	continues *savedNotes
	prompts   []string
}

type model struct {
	*world
	notes    map[string]*savedNotes
	keepsAll bool
	serial   int
}

var stepToken = regexp.MustCompile(`(?m)^step-\d+\.$`)

func TestThreeTerminals(t *testing.T) {
	for seed := range uint64(size(4, 60)) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			m := &model{world: newWorld(t), notes: map[string]*savedNotes{}, keepsAll: seed%2 == 1}
			if m.env["HANDOFF_HISTORY_KEEP"] = "1"; m.keepsAll {
				m.env["HANDOFF_HISTORY_KEEP"] = "0"
			}
			random, terminals := rand.New(rand.NewPCG(seed, 0)), []*terminal{{letter: 'a'}, {letter: 'b'}, {letter: 'c'}}
			actions := strings.Fields("turn turn edit edit handoff handoff handoff clear clear compact exit kill")
			for range 80 {
				term, action := terminals[random.IntN(3)], actions[random.IntN(len(actions))]
				if term.session == "" {
					action = "start"
				}
				t.Logf("%c %s: %s", term.letter, term.session, action)
				m.play(term, action)
				m.checkNothingLost(terminals)
			}
		})
	}
}

func (m *model) play(term *terminal, action string) {
	m.serial++
	switch next := fmt.Sprintf("%c%d", term.letter, m.serial); action {
	case "start":
		briefing, _ := m.hook("SessionStart", next)
		*term = terminal{letter: term.letter, session: next, continues: m.notes[stepToken.FindString(briefing)]}
		if term.continues == nil && len(m.notes) > 0 {
			m.Fatalf("no Notes were loaded:\n%s", briefing)
		}
	case "turn", "edit":
		term.prompts = append(term.prompts, fmt.Sprintf("prompt-%d.", m.serial))
		m.turn(term.session, term.prompts[len(term.prompts)-1], map[string][]string{"edit": {"a.go"}}[action]...)
	case "handoff":
		saved := &savedNotes{step: fmt.Sprintf("step-%d.", m.serial), items: []string{fmt.Sprintf("item-%d.", m.serial)}}
		m.ok(m.in(term.session), "## Next step\n"+saved.step+"\n## Open threads\n- "+saved.items[0], "handoff-write", "--notes", "-")
		if parent := term.continues; parent != nil {
			parent.superseded, saved.items = true, append(saved.items, parent.items...)
		}
		m.notes[saved.step], term.continues = saved, saved
	case "clear":
		m.hook("SessionEnd", term.session, "reason=clear")
		m.checkOwnThread(term, next, "clear")
		term.session, term.prompts = next, nil
	case "compact":
		m.hook("PreCompact", term.session, "trigger=auto")
		m.checkOwnThread(term, term.session, "compact")
		m.hook("PostCompact", term.session)
		m.compaction(term.session)
	case "exit":
		m.hook("SessionEnd", term.session)
		fallthrough
	case "kill":
		m.crash(term.letter)
		*term = terminal{letter: term.letter}
	}
}

func (m *model) checkOwnThread(term *terminal, session, source string) {
	briefing, _ := m.hook("SessionStart", session, "source="+source)
	var want []string
	if term.continues != nil {
		want = []string{term.continues.step}
		m.contains(briefing, term.continues.items...)
	}
	if got := stepToken.FindAllString(briefing, -1); !slices.Equal(got, want) {
		m.Fatalf("after %s it got %q, want %q:\n%s", source, got, want, briefing)
	}
	if n := len(term.prompts); n > 0 {
		m.contains(briefing, term.prompts[n-1])
	}
}

func (m *model) checkNothingLost(terminals []*terminal) {
	stored := m.readAll(".claude/handoff_current.md") + m.readAll(".claude/handoff_history/*.md")
	for _, saved := range m.notes {
		if m.keepsAll || !saved.superseded {
			m.contains(stored, saved.step)
		}
	}
	for _, term := range terminals {
		for _, prompt := range term.prompts {
			if n := strings.Count(m.read(".claude/handoff_backups/handoff_raw_"+term.session+".md"), prompt); n != 1 {
				m.Fatalf("%s is in the dump %d times", prompt, n)
			}
		}
	}
}
