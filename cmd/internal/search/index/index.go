// Package index is the disposable SQLite index of one project's archive. It holds words and no text:
// a hit names a session and a passage, which the caller reads from the archive. Start at [Use].
package index

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // registers the driver

	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// version changes with the tables, and with how sessions are cut into passages.
const version = 3

// A passage's rowid is its session's number, shifted, and then its own.
const passageBits = 24

// With the usual automerge of 4, a large import writes each passage twice as often.
const schema = `
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE session (number INTEGER PRIMARY KEY, id TEXT UNIQUE, agent TEXT, ended INTEGER, size INTEGER, passages INTEGER,
	copied_turns INTEGER DEFAULT 0, copied_passages INTEGER DEFAULT 0, unsettled INTEGER DEFAULT TRUE);
CREATE TABLE turn (number INTEGER, record TEXT, is_copy INTEGER, turns INTEGER, passages INTEGER, PRIMARY KEY (number, record)) WITHOUT ROWID;
CREATE INDEX turn_record ON turn (record);
CREATE TABLE trace (number INTEGER PRIMARY KEY, files TEXT, commits TEXT);
CREATE VIRTUAL TABLE passage USING fts5(user, prose, minor, trace, content='', contentless_delete=1, tokenize='porter unicode61');
INSERT INTO passage (passage, rank) VALUES ('automerge', 16);
PRAGMA user_version = 3;
COMMIT;`

// Index is open, and ours alone.
type Index struct {
	db *sql.DB
	// Sessions are those that it holds, by id.
	Sessions map[string]Session
	// unsettled means that some have changed since copies were last looked for.
	unsettled bool
}

// Session is what the index knows of one.
type Session struct {
	ID, Agent string
	End       time.Time
	// Size is that of its file in the archive, when it was indexed.
	Size     int64
	Passages int
	// Copied is how much of it happened in another session of the index.
	Copied Prefix

	number int64
}

// Use runs work on the index at path, or on a copy in memory if that can only be read. If that fails, it runs it again on a
// new one, and then on one in memory, which it tells warn about. So work must bring the index up to date first, and print nothing.
func Use(path string, warn func(error), work func(*Index) error) error {
	unlock, err := home.LockIndex(path)
	if err == nil {
		defer unlock()
		if err = useFile(path, work); err == nil {
			return nil
		}
	}
	if sys.Forbidden(err) && useCopy(path, work) == nil {
		return nil
	}
	if unlock != nil {
		if err = home.RemoveIndex(path); err == nil {
			err = useFile(path, work)
		}
		if err == nil {
			return nil
		}
		_ = home.RemoveIndex(path) // half an index only fills the disk further
	}
	warn(err)
	return use(":memory:", nil, work)
}

func useCopy(path string, work func(*Index) error) error {
	content, err := os.ReadFile(path)
	if err != nil || len(content) == 0 {
		return cmp.Or(err, io.EOF)
	}
	return use(":memory:", content, work)
}

// fill gives a database in memory the content of a file.
func fill(db *sql.DB, content []byte) error {
	conn, err := db.Conn(context.Background())
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(driver any) error {
		if memory, ok := driver.(interface{ Deserialize([]byte) error }); ok {
			return memory.Deserialize(content)
		}
		return errors.ErrUnsupported
	})
}

func useFile(path string, work func(*Index) error) error {
	file, _, err := sys.Open(path, os.O_RDWR|os.O_CREATE) // SQLite would let others read it
	if err != nil {
		return err
	}
	file.Close()
	return use(uri(path), nil, work)
}

// uri keeps a question mark in the home's name part of the path.
func uri(path string) string { return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() }

func use(name string, content []byte, work func(*Index) error) error {
	db, err := sql.Open("sqlite", name)
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	if content != nil {
		if err := fill(db, content); err != nil {
			return err
		}
	}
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
	const statement = "SELECT number, id, agent, ended, size, passages, copied_turns, copied_passages, unsettled FROM session"
	ix.Sessions = map[string]Session{}
	ix.unsettled = false
	return ix.each(statement, nil, func(rows *sql.Rows) error {
		var s Session
		var end int64
		var unsettled bool
		err := rows.Scan(&s.number, &s.ID, &s.Agent, &end, &s.Size, &s.Passages, &s.Copied.Turns, &s.Copied.Passages, &unsettled)
		s.End = time.UnixMilli(end).UTC()
		ix.Sessions[s.ID] = s
		ix.unsettled = ix.unsettled || unsettled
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

// Changed returns the sessions that changed any of some files, or any file below such a directory.
func (ix *Index) Changed(paths []string) ([]Session, error) {
	list, _ := json.Marshal(paths) // strings cannot fail
	const holdsOne = "EXISTS (SELECT 1 FROM json_each(?) WHERE instr(files, char(10) || value || char(10)) OR instr(files, char(10) || value || '/'))"
	return ix.traced(holdsOne, string(list))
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
