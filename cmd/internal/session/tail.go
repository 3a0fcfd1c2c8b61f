package session

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Tail is the part of a transcript to be printed.
type Tail struct {
	Source
	cursor transcript.Cursor
	from   int64
	// Lines counts what lies past the dump's cursor. It is -1 when everything is printed.
	Lines int
}

// Whole selects all of a transcript.
func (src Source) Whole() *Tail { return &Tail{Source: src, Lines: -1} }

// PastDump selects what the session's dump lacks.
func (s *Session) PastDump(src Source) (*Tail, error) {
	if src.Path == "-" {
		return src.Whole(), nil
	}
	file, err := src.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	t, size := &Tail{Source: src}, fileSize(src.Path)
	dir := cmp.Or(s.Settings.BackupDir, s.Store.SessionsDir())
	var index dump.Index
	dumped, _, err := sys.Open(store.DumpIn(dir, src.ID), os.O_RDONLY)
	if err == nil {
		defer dumped.Close()
		index = dump.ReadIndex(dumped)
	}
	state, _ := s.Store.State(src.ID)
	switch lines, fromBash := store.BashCursor(dir, src.ID); {
	case index.HasCursor && s.Settings.BackupDir == "" && state.Dump.Length == index.Length:
		t.cursor, t.from = state.Reading.Cursor, max(state.Reading.Cursor.Offset, state.Dump.From)
		t.cursor.Damaged = 0
	case index.HasCursor:
		t.from = index.Offset
	case fromBash:
		t.from = afterLines(file, lines)
	case err == nil:
		s.Warnf("the dump of session %s has no cursor, so this starts from the beginning", src.ID)
	}
	if t.from > size {
		s.Warnf("the transcript is shorter than the dump's cursor, so this starts from the beginning")
		t.cursor, t.from = transcript.Cursor{}, 0
	}
	t.Lines, err = countLines(io.NewSectionReader(file, t.from, size-t.from))
	return t, err
}

func countLines(r io.Reader) (n int, err error) {
	buf, open := make([]byte, 256<<10), false
	for err == nil {
		var read int
		if read, err = r.Read(buf); read > 0 {
			n, open = n+bytes.Count(buf[:read], []byte("\n")), buf[read-1] != '\n'
		}
	}
	if open {
		n++
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

// Each visits the main thread's events, not yet redacted, and returns how many records were damaged.
func (t *Tail) Each(visit func(transcript.Event) bool) (damaged int, err error) {
	file, err := t.open()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var r io.Reader = file
	if t.cursor.Offset > 0 {
		r = io.NewSectionReader(file, t.cursor.Offset, 1<<62)
	}
	var own, searched, sawEvents bool
	subagentFile := t.Path != "-" && onlySubagent(t.Path)
	err = transcript.Read(r, &t.cursor, func(e transcript.Event) bool {
		if foreign := e.Session != "" && e.Session != t.ID && t.ID != ""; foreign && !searched && t.Path != "-" {
			searched, own = true, holdsSession(io.NewSectionReader(file, 0, 1<<62), t.ID)
		}
		sawEvents = sawEvents || e.Offset >= t.from
		return e.Offset < t.from || e.Subagent && !subagentFile || own && e.Session != "" && e.Session != t.ID || visit(e)
	})
	if err == nil && t.cutShort(t.cursor) {
		t.cursor.Damaged++
	}
	return t.cursor.Damaged, cmp.Or(err, unreadable(t.Source, sawEvents, t.cursor))
}

func onlySubagent(path string) (only bool) {
	scanFile(path, func(e transcript.Event) bool {
		only = e.Subagent
		return only
	})
	return only
}
