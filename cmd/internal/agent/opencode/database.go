package opencode

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// The database has tables of credentials too. These statements read only session, message and part.
const (
	hasVersion2 = `SELECT name FROM sqlite_schema WHERE name = 'session_v2'`

	selectSessions = `
		SELECT json_object(
			'id', id, 'dir', directory, 'began', time_created,
			'changed', max(time_updated, coalesce((SELECT max(time_updated) FROM message WHERE session_id = session.id), 0)))
		FROM session WHERE parent_id IS NULL`

	// One statement sees one state of a database that is being written. A subagent's rows fall among its parent's by their time.
	// A session that a script began is denied the tool that asks the user.
	selectRows = `
		WITH RECURSIVE family (id) AS (SELECT ?1 UNION SELECT session.id FROM session JOIN family ON parent_id = family.id),
		messages AS (
			SELECT id, session_id, data ->> '$.time.created' AS created,
				json_object('role', data ->> 'role', 'time', data -> 'time', 'error', data -> 'error',
					'summary', json(iif(json_type(data, '$.summary') = 'true', 'true', 'false'))) AS info
			FROM message WHERE session_id IN family AND json_valid(data)),
		lines AS (
			SELECT messages.*, part.id AS place, json_remove(part.data, '$.state.input.content', '$.state.attachments') AS part
			FROM messages JOIN part ON message_id = messages.id WHERE json_valid(part.data) AND part.data ->> 'type' IN ('text', 'tool')
			UNION ALL SELECT *, '~', NULL FROM messages)
		SELECT json_object(
			'v', 1, 'began', root.time_created, 'dir', root.directory,
			'script', json(iif(root.permission LIKE '%"question","pattern":"*","action":"deny"%', 'true', 'false')),
			'subagent', json(iif(session_id = ?1, 'false', 'true')), 'info', json(info), 'part', json(part))
		FROM lines, session AS root WHERE root.id = ?1 ORDER BY created, lines.id, place`
)

func (a *Agent) databasePath() string {
	return filepath.Join(cmp.Or(a.getenv("XDG_DATA_HOME"), filepath.Join(a.userHome, ".local", "share")), Name, "opencode.db")
}

// Transcripts implements [agent.Agent]. It finds sessions only for a caller that can read the database.
func (a *Agent) Transcripts(q agent.Query) (found []agent.Transcript) {
	path := a.databasePath()
	if q.Database == nil || !sys.Exists(path) {
		return nil
	}
	tables, err := q.Database.Column(path, hasVersion2)
	if len(tables) > 0 {
		q.Database.Warnf("%s has been used by OpenCode 2, whose sessions cannot be read; only those of version 1 are", path)
	}
	var sessions []string
	if err == nil {
		sessions, err = q.Database.Column(path, selectSessions)
	}
	if err != nil {
		q.Database.Warnf("OpenCode's sessions are left for a later run: %v", err)
	}
	for _, session := range sessions {
		t := transcriptOf(q.Database, path, []byte(session))
		t.Exact = t.Dir == q.Root
		_, below := repo.Within(q.Root, t.Dir)
		isWanted := below || q.All || t.Session == q.Session
		if isWanted && agent.ValidID(t.Session) {
			found = append(found, t)
		}
	}
	return agent.NewestFirst(found)
}

func transcriptOf(db agent.Database, path string, session []byte) agent.Transcript {
	id := field(session, "id")
	t := agent.Transcript{
		Session: id, Path: path + "#" + id, Dir: repo.Resolve(field(session, "dir")),
		Began: timeAt(session, "began"), Modified: timeAt(session, "changed"),
	}
	t.Content = func() ([]byte, error) {
		rows, err := db.Column(path, selectRows, id)
		return []byte(strings.Join(rows, "\n") + "\n"), err
	}
	return t
}
