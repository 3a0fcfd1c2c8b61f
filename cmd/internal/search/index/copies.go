package index

import (
	"database/sql"
	"encoding/json"
)

// A fork begins with a copy of another session's turns. They count where they happened, if that session is kept:
// in the one that does not know them for a copy, or else in the one that ended first.

// Prefix is the start of a session.
type Prefix struct{ Turns, Passages int }

// Turn is one of a session's.
type Turn struct {
	// Record is the same in each copy.
	Record string
	IsCopy bool
	// Through ends with it.
	Through Prefix
}

const findCopies = `
	UPDATE session SET (copied_turns, copied_passages) = (
		SELECT coalesce(max(ours.turns), 0), coalesce(max(ours.passages), 0)
		FROM turn AS ours JOIN turn AS theirs USING (record) JOIN session AS other ON other.number = theirs.number
		WHERE ours.number = session.number AND (theirs.is_copy, other.ended, other.id) < (ours.is_copy, session.ended, session.id))
	WHERE copied_turns > 0 OR number IN (
		SELECT theirs.number FROM session JOIN turn AS ours USING (number) JOIN turn AS theirs USING (record) WHERE unsettled);
	UPDATE session SET unsettled = FALSE WHERE unsettled`

// FindCopies sets each session's Copied, after an update.
func (ix *Index) FindCopies() error {
	if !ix.unsettled {
		return nil
	}
	if _, err := ix.db.Exec(findCopies); err != nil {
		return err
	}
	return ix.readSessions()
}

func putTurns(tx *sql.Tx, e Entry) error {
	turns, _ := json.Marshal(e.Turns) // strings and numbers cannot fail
	_, err := tx.Exec(`
		DELETE FROM turn WHERE number = ?1;
		INSERT OR IGNORE INTO turn SELECT ?1, value ->> 'Record', value ->> 'IsCopy', value ->> '$.Through.Turns', value ->> '$.Through.Passages'
		FROM json_each(?2) WHERE type = 'object'`, e.number, string(turns))
	return err
}
