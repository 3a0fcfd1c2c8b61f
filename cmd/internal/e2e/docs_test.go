//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	installd "github.com/handoff-toolkit/handoff/install.d"
)

// section returns what stands under a heading of a page, up to the next one of its level.
func (w *world) section(page, heading string) string {
	level, _, _ := strings.Cut(heading, " ")
	_, rest, found := strings.Cut(w.read(source(page)), "\n"+heading+"\n")
	if !found {
		w.Fatalf("%s has no heading %q", page, heading)
	}
	rest, _, _ = strings.Cut(rest, "\n"+level+" ")
	return rest
}

var codeBlock = regexp.MustCompile("(?s)```[a-z]+\n(.*?)```")

func distinct(pattern, text string) []string {
	found := regexp.MustCompile(pattern).FindAllString(text, -1)
	slices.Sort(found)
	return slices.Compact(found)
}

// playKilledSession is the session of the README's example.
func (w *world) playKilledSession() {
	w.write("fetch.go", "package a\n")
	w.sh("git add . && GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -qm 'Add the fetcher'")
	w.hook("SessionStart", "a1")
	w.prompt("a1", "Make Fetch retry on 503, and never change the public API")
	w.edit("a1", "fetch.go")
	w.reply("a1", "Fetch now retries three times. Shall I add jitter to the backoff?", smallModel, 1000)
	w.hook("Stop", "a1")
	w.prompt("a1", "yes")
	w.call("a1", "Bash", map[string]string{"command": "go test ./... | tail -2"})("--- FAIL: TestRetry (0.75s)\nFAIL")
	w.edit("a1", "backoff.go")
	w.call("a1", "Bash", map[string]string{"command": "git commit -am 'Retry with jitter'"})
	w.crash('a')
}

func TestReadmeShowsARealBriefing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.playKilledSession()
	briefing, _ := w.hook("SessionStart", "b1")
	briefing = strings.ReplaceAll(briefing, built, "~/.claude/bin")
	answer := w.ok(nil, "", "handoff-search", "why", "does", "Fetch", "retry")
	answer = "$ handoff-search why does Fetch retry\n" + strings.ReplaceAll(answer, built, "~/.claude/bin")
	clock := regexp.MustCompile(`\d{4}-\d\d-\d\d( \d\d:\d\d)?`)
	readme := clock.ReplaceAllString(w.read(source("README.md")), "")
	for _, example := range []string{briefing, answer} {
		if !strings.Contains(readme, "```text\n"+clock.ReplaceAllString(example, "")+"```") {
			t.Errorf("the README does not show this:\n%s", example)
		}
	}
}

func TestManualListsEachFlag(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, program := range installd.Programs {
		const flag, common = `--[a-z][a-z-]+`, " --help --version"
		inHelp := distinct(flag, w.ok(nil, "", program, "--help"))
		if inManual := distinct(flag, w.section("docs/commands.md", "## "+program)+common); !slices.Equal(inHelp, inManual) {
			t.Errorf("%s has %v in its help and %v in the manual", program, inHelp, inManual)
		}
		for _, name := range inHelp {
			// The unknown flag stops the tool before it acts, whether or not name takes a value.
			r := w.run(nil, "", program, name, "codex", "--unknown")
			known := strings.Contains(r.stderr, "not defined: -unknown") || strings.Contains(r.stderr, "invalid value")
			if name != "--help" && !known {
				t.Errorf("%s does not know %s: %s", program, name, r.stderr)
			}
		}
	}
}

func TestManualListsEachVariable(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var inCode []string
	for _, match := range regexp.MustCompile(`\bv\.[a-z]+\("([a-z0-9-]+)"`).FindAllStringSubmatch(w.read(source("cmd/internal/cli/settings.go")), -1) {
		inCode = append(inCode, "HANDOFF_"+strings.ToUpper(strings.ReplaceAll(match[1], "-", "_")))
	}
	manual := w.read(source("docs/variables.md")) + w.section("docs/migrating.md", "## Its variables")
	if slices.Sort(inCode); !slices.Equal(inCode, distinct(`HANDOFF_\w+`, manual)) {
		t.Errorf("the tools read %v, and the manual lists %v", inCode, distinct(`HANDOFF_\w+`, manual))
	}
	var defaults []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(HANDOFF_\\w+)` \\| `?([^|`]+)`? \\|").FindAllStringSubmatch(manual, -1) {
		defaults = append(defaults, row[1]+"="+row[2])
	}
	if r := w.run(defaults, "", "handoff-statusline"); r.stderr != "" || len(defaults) == 0 {
		t.Errorf("the manual's defaults %v are not all valid: %s", defaults, r.stderr)
	}
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pages, err := filepath.Glob(source("docs", "*.md"))
	w.must(err)
	for _, page := range append(pages, source("README.md")) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(?:#([^)]+))?\)`).FindAllStringSubmatch(w.read(page), -1) {
			target := strings.ToLower(w.read(filepath.Join(filepath.Dir(page), link[1])))
			if link[2] != "" && !strings.Contains(strings.ReplaceAll(target, " ", "-"), "#-"+link[2]+"\n") {
				t.Errorf("%s: %s has no heading %s", page, link[1], link[2])
			}
		}
	}
}

func (w *world) recipe(title string) string {
	return codeBlock.FindStringSubmatch(w.section("docs/recipes.md", "### "+title))[1]
}

// wired runs what a recipe's settings hold for an event, or for the status line, as the client would.
func (w *world) wired(recipe, event, session, more string) string {
	type command struct{ Command string }
	var settings struct {
		Env        map[string]string
		StatusLine command
		Hooks      map[string][]struct{ Hooks []command }
	}
	w.must(json.Unmarshal([]byte(recipe), &settings))
	run, vars := settings.StatusLine, w.in(session)
	if event != "" {
		run = settings.Hooks[event][0].Hooks[0]
	}
	for name, value := range settings.Env {
		vars = append(vars, name+"="+value)
	}
	payload := fmt.Sprintf(`{"hook_event_name":%q,"session_id":%q,"cwd":%s,"transcript_path":%s%s}`,
		event, session, installd.JSON(w.dir), installd.JSON(w.transcript(session)), more)
	return w.ok(vars, payload, "sh", "-c", run.Command)
}

var recipes = map[string]func(w *world, recipe string){
	"Only the briefing": func(w *world, recipe string) {
		w.wired(recipe, "SessionStart", "a1", `,"source":"startup"`)
		w.prompt("a1", "mend the lexer")
		w.edit("a1", "lexer.go")
		w.crash('a')
		w.contains(w.wired(recipe, "SessionStart", "b1", `,"source":"startup"`), "mend the lexer", "lexer.go")
	},
	"Only the dump": func(w *world, recipe string) {
		w.prompt("a1", "mend the lexer")
		w.wired(recipe, "Stop", "a1", "")
		w.contains(w.read(dumpPath), "mend the lexer")
	},
	"Only the snapshot": func(w *world, recipe string) {
		w.prompt("a1", "mend the lexer")
		w.wired(recipe, "SessionEnd", "a1", `,"reason":"other"`)
		w.contains(w.read(currentPath), "mend the lexer", "**Branch:** `main`")
	},
	"Only the meter": func(w *world, recipe string) {
		var told string
		for _, tokens := range []int{59_000, 61_000} {
			w.contains(w.wired(recipe, "", "a1", fmt.Sprintf(`,"context_window":{"context_window_size":100000,"current_usage":{"input_tokens":%d}}`, tokens)), "k/100k)")
			told += "|" + w.wired(recipe, "UserPromptSubmit", "a1", "")
		}
		w.contains(told, `||{"systemMessage":"handoff: context at 61%`)
	},
	"The files that the last session changed": func(w *world, recipe string) {
		w.playKilledSession()
		w.contains(w.sh(recipe), "fetch.go\nbackoff.go\n")
	},
	"The commands that it ran": func(w *world, recipe string) {
		w.playKilledSession()
		w.contains(w.sh(recipe), "go test ./... | tail -2\ngit commit")
	},
	"The session that best answers a question, whole": func(w *world, recipe string) {
		w.playKilledSession()
		w.contains(w.sh(recipe), "Turn 1 of 2", "Fetch now retries three times.", "Turn 2 of 2")
	},
	"The briefing for any other agent": func(w *world, recipe string) {
		w.playKilledSession()
		w.contains(w.sh("agent() { cat; }\n"+recipe), "Make Fetch retry on 503", "`backoff.go`", "Go on with this work.")
	},
	"A git hook": func(w *world, recipe string) {
		w.write(".git/hooks/post-checkout", recipe)
		w.must(os.Chmod(w.path(".git/hooks/post-checkout"), 0o755))
		w.ok(nil, "Some notes.", "handoff-write", "--notes", "-")
		w.contains(w.sh("git commit -q --amend -m rebased && git checkout -qb other 2>&1"), "handoff: its commit ", "no longer an ancestor of HEAD")
	},
}

// loopRecipe needs the real client, and runs among those tests.
const loopRecipe = "A loop of fresh sessions"

func TestRecipes(t *testing.T) {
	t.Parallel()
	for _, heading := range distinct(`(?m)^### .*`, newWorld(t).read(source("docs/recipes.md"))) {
		title := strings.TrimPrefix(heading, "### ")
		if title == loopRecipe {
			continue
		}
		t.Run(title, func(t *testing.T) {
			if recipes[title] == nil {
				t.Fatal("this recipe has no test")
			}
			w := newWorld(t)
			if strings.Contains(w.recipe(title), "jq ") && w.run(nil, "", "sh", "-c", "command -v jq").code != 0 {
				t.Skip("this needs jq")
			}
			recipes[title](w, w.recipe(title))
		})
	}
}
