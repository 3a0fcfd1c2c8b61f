package index

import (
	"cmp"
	"database/sql"
	"strings"
)

// Row is a passage's words, by how much they count.
type Row struct{ User, Prose, Minor, Trace string }

// weights are for Row's fields, in order.
const weights = "2, 1, 0.5, 0.3"

// Entry is a session as it is to be indexed. One with no Passages is remembered, and never found.
type Entry struct {
	Session
	Rows  []Row
	Turns []Turn
	// Files and Commits have no line feeds.
	Files, Commits []string
}

// Update replaces sessions, a batch at a time so that a kill keeps what was done.
func (ix *Index) Update(entries []Entry) error {
	tx, err := ix.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It fails after a commit.
	insert, err := tx.Prepare("INSERT INTO passage (rowid, user, prose, minor, trace) VALUES (?, ?, ?, ?, ?)")
	if err != nil {
		return err
	}
	defer insert.Close()
	for _, e := range entries {
		if err := ix.put(tx, insert, e); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (ix *Index) put(tx *sql.Tx, insert *sql.Stmt, e Entry) error {
	err := tx.QueryRow(`INSERT INTO session (id, agent, ended, size, passages) VALUES (?1, ?2, ?3, ?4, ?5)
		ON CONFLICT (id) DO UPDATE SET agent = ?2, ended = ?3, size = ?4, passages = ?5, unsettled = TRUE RETURNING number`,
		e.ID, e.Agent, e.End.UnixMilli(), e.Size, e.Passages).Scan(&e.number)
	if err != nil {
		return err
	}
	_, err = tx.Exec("REPLACE INTO trace VALUES (?, ?, ?)", e.number,
		"\n"+strings.Join(e.Files, "\n")+"\n", strings.Join(e.Commits, "\n"))
	if err = cmp.Or(err, putTurns(tx, e)); err != nil {
		return err
	}
	for n := range ix.Sessions[e.ID].Passages {
		if _, err := tx.Exec("DELETE FROM passage WHERE rowid = ?", e.rowid(n)); err != nil {
			return err
		}
	}
	for i, row := range e.Rows {
		if _, err := insert.Exec(e.rowid(i), row.User, row.Prose, row.Minor, row.Trace); err != nil {
			return err
		}
	}
	ix.Sessions[e.ID] = e.Session
	ix.unsettled = true
	return nil
}

func (s Session) rowid(passage int) int64 { return s.number<<passageBits + int64(passage) }

// Tidy merges the index into one piece, which pays after much has been added.
func (ix *Index) Tidy() error {
	_, err := ix.db.Exec("INSERT INTO passage (passage) VALUES ('optimize')")
	return err
}
