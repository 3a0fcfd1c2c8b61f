// Package index is the disposable SQLite index of one project's archive. It holds words and no text:
// a hit names a session and a passage, which the caller reads from the archive. Start at [Use].
package index

import (
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // registers the driver

	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// version changes with the tables, and with how sessions are cut into passages.
const version = 2

// A passage's rowid is its session's number, shifted, and then its own.
const passageBits = 24

// With the usual automerge of 4, a large import writes each passage twice as often.
const schema = `
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE session (number INTEGER PRIMARY KEY, id TEXT UNIQUE, agent TEXT, ended INTEGER, size INTEGER, passages INTEGER);
CREATE TABLE trace (number INTEGER PRIMARY KEY, files TEXT, commits TEXT);
CREATE VIRTUAL TABLE passage USING fts5(user, prose, minor, trace, content='', contentless_delete=1, tokenize='porter unicode61');
INSERT INTO passage (passage, rank) VALUES ('automerge', 16);
PRAGMA user_version = 2;
COMMIT;`

// Index is open, and ours alone.
type Index struct {
	db *sql.DB
	// Sessions are those that it holds, by id.
	Sessions map[string]Session
}

// Session is what the index knows of one.
type Session struct {
	ID, Agent string
	End       time.Time
	// Size is that of its file in the archive, when it was indexed.
	Size     int64
	Passages int

	number int64
}

// Use runs work on the index at path. If that fails, it runs it again on a new one, and then on one in
// memory, which it tells warn about. So work must bring the index up to date first, and print nothing.
func Use(path string, warn func(error), work func(*Index) error) error {
	unlock, err := home.LockIndex(path)
	if err == nil {
		defer unlock()
		if useFile(path, work) == nil {
			return nil
		}
		if err = home.RemoveIndex(path); err == nil {
			err = useFile(path, work)
		}
		if err == nil {
			return nil
		}
		_ = home.RemoveIndex(path) // half an index only fills the disk further
	}
	warn(err)
	return use(":memory:", work)
}

func useFile(path string, work func(*Index) error) error {
	file, _, err := sys.Open(path, os.O_RDWR|os.O_CREATE) // SQLite would let others read it
	if err != nil {
		return err
	}
	file.Close()
	return use(uri(path), work)
}

// uri keeps a question mark in the home's name part of the path.
func uri(path string) string { return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() }

func use(name string, work func(*Index) error) error {
	db, err := sql.Open("sqlite", name)
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	ix := &Index{db: db}
	if err := ix.prepare(); err != nil {
		return err
	}
	if err := ix.readSessions(); err != nil {
		return err
	}
	return work(ix)
}

func (ix *Index) prepare() error {
	// A kill loses nothing that the system holds, and after a power cut the index is rebuilt.
	if _, err := ix.db.Exec("PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY"); err != nil {
		return err
	}
	var found int
	if err := ix.db.QueryRow("PRAGMA user_version").Scan(&found); err != nil || found == version {
		return err
	}
	if found != 0 {
		return fmt.Errorf("the index is of version %d", found)
	}
	_, err := ix.db.Exec(schema)
	return err
}

func (ix *Index) readSessions() error {
	ix.Sessions = map[string]Session{}
	return ix.each("SELECT number, id, agent, ended, size, passages FROM session", nil, func(rows *sql.Rows) error {
		var s Session
		var end int64
		err := rows.Scan(&s.number, &s.ID, &s.Agent, &end, &s.Size, &s.Passages)
		s.End = time.UnixMilli(end).UTC()
		ix.Sessions[s.ID] = s
		return err
	})
}

func (ix *Index) each(statement string, args []any, scan func(*sql.Rows) error) error {
	rows, err := ix.db.Query(statement, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Changed returns the sessions that changed a file, or any file below a directory.
func (ix *Index) Changed(path string) ([]Session, error) {
	return ix.traced("instr(files, ?) OR instr(files, ?)", "\n"+path+"\n", "\n"+path+"/")
}

// Committed returns the sessions that may have made a commit, which has this in its hash or subject.
func (ix *Index) Committed(part string) ([]Session, error) {
	return ix.traced("instr(commits, ?)", part)
}

func (ix *Index) traced(condition string, args ...any) (found []Session, err error) {
	err = ix.each("SELECT id FROM trace JOIN session USING (number) WHERE "+condition, args, func(rows *sql.Rows) error {
		var id string
		err := rows.Scan(&id)
		found = append(found, ix.Sessions[id])
		return err
	})
	return found, err
}
