package install

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	installd "github.com/handoff-toolkit/handoff/install.d"
)

var testCommands = newCommands("/home/first last/.claude/bin", "/home/first last")

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

// settings draws a settings file with any spacing, and with any of our containers absent, empty or in use.
func settings(t *rapid.T) string {
	newline := rapid.SampledFrom([]string{"\n", "\r\n", ""}).Draw(t, "newline")
	space := rapid.SampledFrom([]string{"", " ", newline, newline + "  ", newline + "\t\t", newline + newline + " "})
	some := func(brackets string, entries ...string) string {
		entries = rapid.Permutation(entries).Draw(t, "order")[:rapid.IntRange(0, len(entries)).Draw(t, "count")]
		for i := range entries {
			entries[i] = space.Draw(t, "before") + entries[i] + space.Draw(t, "after")
		}
		return brackets[:1] + strings.Join(entries, ",") + space.Draw(t, "closing") + brackets[1:]
	}
	groups := func() string {
		return some("[]", `{"hooks":[]}`, `{"matcher":"x","hooks":`+some("[]", `{"command":"say <&> \u00e9"}`, `{"command":"my-handoff-stop"}`, "7")+"}")
	}
	return rapid.SampledFrom([]string{"", byteOrderMark}).Draw(t, "mark") + some("{}",
		`"theme":"dark"`, `"model": 1.0e2`, `"hooks":{"Stop":[{"hooks":[]}]}`,
		`"hooks" : `+some("{}", `"Stop":`+groups(), `"Session\u0053tart": `+groups(), `"Other":`+groups()),
		`"permissions":`+some("{}", `"deny":[]`, `"allow":`+some("[]", `"Read"`, `"Skill(handoff)"`)),
		`"statusLine":`+rapid.SampledFrom([]string{"null", `{"type":"command","command":"it's \u003cmine\u003e; x"}`}).Draw(t, "line"),
	) + space.Draw(t, "end")
}

type fataler interface {
	Fatalf(format string, args ...any)
}

// checkRoundTrip installs twice and uninstalls. It returns the wired text, and false if content was refused.
func checkRoundTrip(t fataler, content string, w *wiring, want wantedSettings) (string, bool) {
	wired, _, err := wire(content, testCommands, w, want)
	if err != nil {
		return "", false
	}
	parsed, err := parseJSON(wired)
	if err != nil {
		t.Fatalf("%v:\n%s", err, wired)
	}
	for _, h := range installd.Hooks {
		if !slices.ContainsFunc(parsed.hookEntries(h.Event), func(entry node) bool { return strings.Contains(command(entry), h.Program) }) {
			t.Fatalf("%s is not wired:\n%s", h.Event, wired)
		}
	}
	stored, _ := json.Marshal(w)
	*w = wiring{}
	if err := json.Unmarshal(stored, w); err != nil {
		t.Fatalf("%v", err)
	}
	if again, _, err := wire(wired, testCommands, w, want); again != wired {
		t.Fatalf("a second install changed it (%v):\n%s\n%s", err, wired, again)
	}
	original, _ := parseJSON(content)
	if back, err := unwire(wired, testCommands, w); back != content && !testCommands.wiredIn(original) {
		t.Fatalf("an uninstall gave (%v):\n%q\nwant\n%q", err, back, content)
	}
	return wired, true
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content, w := settings(t), &wiring{}
		wired, accepted := checkRoundTrip(t, content, w, wantedSettings{hooks: installd.Hooks, model: "opus", statusLine: true, wrap: rapid.Bool().Draw(t, "wrap")})
		if !accepted {
			t.Fatalf("refused:\n%s", content)
		}
		// After an edit by the user, our entries are cut out one by one, and the bytes still match.
		edit := func(s string) string { return strings.Replace(s, "dark", "light", 1) + "\n" }
		if back, err := unwire(edit(wired), testCommands, w); back != edit(content) {
			t.Fatalf("after an edit, an uninstall gave (%v):\n%q\nwant\n%q", err, back, edit(content))
		}
	})
}

func TestUninstallWithNoRecord(t *testing.T) {
	const content = "{\n  \"statusLine\": {\"command\": \"it's mine\"}\n}\n"
	wired, _, _ := wire(content, testCommands, &wiring{}, wantedSettings{hooks: installd.Hooks, wrap: true})
	if back, err := unwire(wired, testCommands, &wiring{}); back != content {
		t.Errorf("got %q, %v", back, err)
	}
}

func TestLayoutFollowsTheFile(t *testing.T) {
	wired, _, _ := wire("{\r\n\t\"a\": 1\r\n}\r\n", testCommands, &wiring{}, wantedSettings{hooks: installd.Hooks})
	if !strings.HasPrefix(wired, "{\r\n\t\"a\": 1,\r\n\t\"hooks\": {\r\n\t\t\"SessionStart\": [\r\n") || strings.Count(wired, "\n") != strings.Count(wired, "\r\n") {
		t.Errorf("got %q", wired)
	}
}

func TestWindowsPathIsQuoted(t *testing.T) {
	if got := newCommands("C:/Users/First Last/claude/bin", "D:/home").hook(installd.Hooks[0]); got != "'C:/Users/First Last/claude/bin/handoff-load'" {
		t.Errorf("got %s", got)
	}
}

func FuzzSettings(f *testing.F) {
	bash, err := os.ReadFile("../../../pkg/testdata/bash/settings.json")
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{string(bash), "", "{}", `{"hooks":{"Stop":[{"hooks":[{"command":"~/.claude/bin/handoff-stop"}]}]},"statusLine":{"command":"x"},"permissions":{"allow":[]}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		w := &wiring{}
		if wired, accepted := checkRoundTrip(t, content, w, wantedSettings{hooks: installd.Hooks, model: "opus", statusLine: true, wrap: true}); accepted {
			back, err := unwire(wired+"\n", testCommands, w)
			if parsed, parseErr := parseJSON(back); err != nil || parseErr != nil || testCommands.wiredIn(parsed) {
				t.Fatalf("an uninstall left (%v, %v):\n%s", err, parseErr, back)
			}
		}
	})
}
