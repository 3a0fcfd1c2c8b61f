//go:build unix

package e2e

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite" // to write the client's database
)

// opencodeDatabase leaves the captured sessions in a database that is still open, and so partly in its write-ahead log.
func (w *world) opencodeDatabase(t *testing.T) (execute func(statements string)) {
	path := filepath.Join(w.home, ".local", "share", "opencode", "opencode.db")
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	db, err := sql.Open("sqlite", path)
	w.must(err)
	t.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(1)
	execute = func(statements string) {
		_, err := db.Exec(statements)
		w.must(err)
	}
	execute("PRAGMA journal_mode = WAL")
	execute(strings.ReplaceAll(w.read(source("pkg", "testdata", "opencode", "opencode.sql")), "/home/dev/app", w.project))
	return execute
}

const (
	openCodeWork   = "ses_d3c239208ffeMIjRkWQ5z0mwQ5"
	openCodeKilled = "ses_d3c2334c0ffemWcXSNM3C5IfMv"
)

func TestOpenCodesDatabaseIsImported(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	execute := w.opencodeDatabase(t)
	execute(`INSERT INTO part SELECT 'prt_y', message_id, session_id, 0, 0, '{"type":"hologram"}' FROM part LIMIT 1;
		INSERT INTO part SELECT 'prt_z', message_id, session_id, 0, 0, '{"type":' FROM part LIMIT 1`)
	execute("BEGIN; UPDATE part SET data = replace(data, 'quince', 'uncommitted')")
	w.contains(w.search("--import"), "3 sessions")
	execute("ROLLBACK")

	work := w.shown(openCodeWork)
	w.contains(work, "user: add the quince flag", "user: Save the notes. briefly", "user: now the sloe flag", "edited: quince.go", "edited: sloe.md",
		"ran: echo FAIL; exit 3\n  error: FAIL", "user: Which name? → --quince", "subagent: Written.", "opencode --session "+openCodeWork)
	w.lacks(work, "edited: parser.go", "denied.txt", "package app", "user: write sloe.md", "executed by the user")
	w.contains(w.shown(openCodeKilled), "edited: b.txt", "edited: parser.go")
	w.contains(w.ok(nil, "", "handoff-recover-tail", "--digest", openCodeKilled), "kill -9 $OPENCODE_PID")
	w.ranks(openCodeKilled, "replace")

	// Rows change in place.
	execute(`UPDATE part SET data = json_set(data, '$.state.status', 'completed', '$.state.metadata.exit', 9, '$.state.output', 'medlar')
		WHERE data LIKE '%kill -9%' AND session_id = '` + openCodeKilled + `'; UPDATE session SET time_updated = time_updated + 60000`)
	w.ranks(openCodeKilled, "medlar")
	w.counts(w.shown(openCodeKilled), 1, "replace the parser")
}

func TestAnUnreadableDatabaseLosesNothing(t *testing.T) {
	t.Parallel()
	for want, statements := range map[string][2]string{
		"is locked by another program":        {"PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE", "ROLLBACK"},
		"is of a version that we do not know": {"ALTER TABLE part RENAME TO piece", "ALTER TABLE piece RENAME TO part"},
		"has been used by OpenCode 2":         {"CREATE TABLE session_v2 (id)", "DROP TABLE session_v2"},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.prompt("a1", "mend the lexer")
			execute := w.opencodeDatabase(t)
			execute(statements[0])
			r := w.run(nil, "", "handoff-search", "lexer")
			w.contains(r.stderr, want)
			w.contains(r.stdout, "mend the lexer")
			execute(statements[1])
			w.ranks(openCodeWork, "quince")
		})
	}
}
