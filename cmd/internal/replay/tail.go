package replay

import (
	"bufio"
	"cmp"
	"errors"
	"io"

	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/record"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/journal"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Tail is the part of a transcript to be printed.
type Tail struct {
	Source
	// Lines counts what lies past the dump's cursor. It is -1 when everything is printed.
	Lines int

	cursor transcript.Cursor
	from   int64
}

// Whole selects all of a transcript.
func Whole(src Source) *Tail { return &Tail{Source: src, Lines: -1} }

// PastDump selects what the session's dump lacks.
func PastDump(p *project.Project, src Source) (*Tail, error) {
	if src.Path == Stdin || src.Kept {
		return Whole(src), nil
	}
	file, err := src.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	t := &Tail{Source: src}
	dir := cmp.Or(p.Settings.BackupDir, p.Store.SessionsDir())
	index := dump.ReadIndex(dump.PathIn(dir, src.ID))
	state, _ := journal.ReadState(p.Store, src.ID)
	var known bool
	t.from, known = index.Covered(dir, src.ID, file)
	switch {
	case index.HasCursor && p.Settings.BackupDir == "" && state.Dump.Length == index.Length:
		// The state's cursor spares reading what comes before.
		t.cursor = state.Reading.Cursor
		t.cursor.Damaged = 0
		t.from = max(t.cursor.Offset, state.Dump.From)
	case !known && sys.Exists(dump.PathIn(dir, src.ID)):
		p.Report.Warnf("the dump of session %s has no cursor, so this starts from the beginning", src.ID)
	}
	if t.from > sys.Size(src.Path) {
		p.Report.Warnf("the transcript is shorter than the dump's cursor, so this starts from the beginning")
		t = &Tail{Source: src}
	}
	t.Lines, err = countLines(record.From(file, t.from))
	return t, err
}

func countLines(r io.Reader) (n int, err error) {
	reader := bufio.NewReaderSize(r, 256<<10)
	for {
		part, err := reader.ReadSlice('\n')
		switch {
		case err == nil:
			n++
		case errors.Is(err, io.EOF):
			return n + min(1, len(part)), nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return n, err
		}
	}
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
		r = record.From(file, t.cursor.Offset)
	}
	var own record.OwnRecords
	subagentFile := t.Path != Stdin && onlySubagent(t.Source)
	sawEvents := false
	err = t.Agent.Read(r, &t.cursor, func(e transcript.Event) bool {
		ofOtherSession := t.Path != Stdin && t.ID != "" && own.Excludes(e, t.ID, t.Agent, file)
		if e.Offset < t.from {
			return true
		}
		sawEvents = true
		if ofOtherSession || (e.Subagent && !subagentFile) {
			return true
		}
		return visit(e)
	})
	if err != nil {
		return t.cursor.Damaged, err
	}
	if t.cutShort(t.cursor) {
		t.cursor.Damaged++
	}
	if !sawEvents {
		err = t.whyEmpty(t.cursor)
	}
	return t.cursor.Damaged, err
}

func onlySubagent(src Source) (only bool) {
	record.ScanFile(src.Agent, src.Path, func(e transcript.Event) bool {
		only = e.Subagent
		return only
	})
	return only
}
