package main

import (
	"cmp"
	"io"
	"os"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/dump"
	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/migrate"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessions"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/digest"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// find locates the session that was asked for.
func find(p *project.Project, o options) (src sessions.Source, cleanUp func(), err error) {
	cleanUp = func() {}
	switch {
	case o.path == "":
		src, err = findByID(p, o.id)
		return src, cleanUp, err
	case o.path != "-" && sys.Size(o.path) > 0:
		src, err = p.Sessions().ByContent(o.id, o.path)
		return src, cleanUp, err
	}
	// A transcript is read more than once, which a pipe cannot be.
	from := os.Stdin
	if o.path != "-" {
		if from, err = os.Open(o.path); err != nil {
			return src, cleanUp, err
		}
	}
	spool, err := os.CreateTemp("", "handoff.*")
	if err != nil {
		return src, cleanUp, err
	}
	_, err = io.Copy(spool, from)
	if err = cmp.Or(err, spool.Close()); err == nil {
		src, err = p.Sessions().ByContent(o.id, spool.Name())
	}
	src.Name = o.path
	return src, func() { _ = os.Remove(spool.Name()) }, err
}

func findByID(p *project.Project, id string) (sessions.Source, error) {
	if id == "" {
		return p.Importer().LatestOther()
	}
	found := p.Agents.Transcripts(agent.Query{Session: id})
	if len(found) > 1 {
		p.Report.Warnf("session %s has %d transcripts; using the newest, %s", id, len(found), found[0].Path)
	}
	if len(found) == 0 {
		known := p.Sessions().IDs(p.CloseEnded())
		for _, t := range p.Importer().Transcripts(false) {
			known = append(known, t.Session)
		}
		var err error
		if id, err = sessions.Complete(id, known); err != nil {
			return sessions.Source{}, err
		}
	}
	return p.Sessions().Find(id)
}

// digestOf returns Observed. With byID it is the session's own, wherever that lies, and otherwise the transcript's alone.
func digestOf(p *project.Project, src sessions.Source, byID bool) (*digest.Digest, error) {
	all := p.Sessions()
	hasLog := byID && sys.Exists(sessionlog.Path(p.Store, src.ID))
	if hasLog {
		p.CloseEnded()
		state, err := p.Life().Update(src.ID, func(s *lifecycle.Session) error { return s.Reader().CatchUp("") })
		hasLog = err == nil && state.Events > 0 // in a sandbox, the transcript has more
	}
	read := func() (*sessions.Session, error) { return all.FromTranscript(src) }
	if hasLog || src.Agent == nil {
		read = func() (*sessions.Session, error) { return all.Get(src.ID) }
	}
	session, err := read()
	if err != nil {
		return nil, err
	}
	return cmp.Or(session.Report(""), &digest.Digest{}), nil
}

// turns is the part of a session to be printed.
type turns struct {
	sessions.Source
	all *sessions.Sessions
	// lines counts what lies past the dump. It is -1 when everything is printed.
	lines int
	at    agent.Position
	from  int64
}

func (t *turns) each(visit func(transcript.Event) bool) (damaged int, err error) {
	return t.all.Turns(t.Source, t.at, t.from, visit)
}

// skipDumped selects what the session's dump lacks.
func (t *turns) skipDumped(p *project.Project) {
	dir := cmp.Or(p.Settings.BackupDir, p.Store.SessionsDir())
	if state, err := sessionlog.StateAt(sessionlog.PathIn(dir, t.ID)); err == nil {
		if dump.Size(dump.PathIn(dir, t.ID)) >= state.Dump.Length {
			t.at = state.Reading.Position
			t.from = t.at.Offset
		}
	} else if from, length, known := migrate.Covered(dir, t.ID, t.Path); known {
		t.from = from
	} else if length > 0 {
		p.Report.Warnf("the dump of session %s has no cursor, so this starts from the beginning", t.ID)
	}
	if t.from > sys.Size(t.Path) {
		p.Report.Warnf("the transcript is shorter than the dump's cursor, so this starts from the beginning")
		t.at = agent.Position{}
		t.from = 0
	}
	t.lines = 0
	if file, err := os.Open(t.Path); err == nil { // or the read reports it
		defer file.Close()
		_ = agent.Lines(sys.From(file, t.from), &agent.Position{}, func(line []byte) bool {
			t.lines += min(1, len(line))
			return true
		})
	}
}
