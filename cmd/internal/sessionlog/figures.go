package sessionlog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const (
	figuresPrefix = ".ctx_sl_"
	maxFigures    = 2 << 10
)

// Figures is what the status line last heard from the client.
type Figures struct {
	Window, Tokens int64
	Percent        int64 // -1 if the client gave none
	Model          string
	At             int64 // the transcript's size when these figures first appeared
	Age            time.Duration
	Limits         Limits
}

func figuresPath(s *store.Store, id string) string {
	return filepath.Join(s.SessionsDir(), figuresPrefix+id)
}

// ReadFigures returns the status line's figures for a session, or the zero Figures.
func ReadFigures(s *store.Store, id string, now time.Time) Figures {
	content, modified, err := sys.Read(figuresPath(s, id), 2*maxFigures)
	if err != nil || !strings.HasSuffix(content, "\n") {
		return Figures{}
	}
	f := Figures{Percent: -1, Age: now.Sub(modified)}
	for line := range strings.Lines(content) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		n, _ := strconv.ParseInt(value, 10, 64) // 0 is unknown
		switch key {
		case "window":
			f.Window = n
		case "tokens":
			f.Tokens = n
		case "pct":
			f.Percent = n
		case "at":
			f.At = n
		case "model":
			f.Model = value
		case "limit":
			f.Limits = f.Limits.With(parseLimit(value))
		}
	}
	return f
}

func parseLimit(line string) (limit transcript.Limit) {
	percent, line, _ := strings.Cut(line, " ")
	resets, name, _ := strings.Cut(line, " ")
	limit.Name = name
	limit.Percent, _ = strconv.ParseInt(percent, 10, 64) // 0 is unknown
	limit.Resets, _ = strconv.ParseInt(resets, 10, 64)   // likewise
	return limit
}

// saveFigures adds the figures in one append, which a reader sees whole or not at all, and the
// last of them count. Replacing the file costs more than the rest of the tool, so that waits
// until it is full.
func saveFigures(s *store.Store, id string, f Figures) error {
	record := fmt.Appendf(nil, "v=1\nwindow=%d\ntokens=%d\npct=%d\nat=%d\nmodel=%s\n", f.Window, f.Tokens, f.Percent, f.At, f.Model)
	for _, limit := range f.Limits {
		record = fmt.Appendf(record, "limit=%d %d %s\n", limit.Percent, limit.Resets, limit.Name)
	}
	return s.InSessionsDir(func(dir string) error {
		file, info, err := sys.Open(figuresPath(s, id), os.O_WRONLY|os.O_CREATE|os.O_APPEND)
		if err == nil && info.Size()+int64(len(record)) <= maxFigures {
			_, err = file.Write(record)
			return errors.Join(err, file.Close())
		}
		if err == nil {
			file.Close()
		}
		return sys.Replace(figuresPath(s, id), dir, record, 0o600)
	})
}

// DropFigures forgets the figures.
func DropFigures(s *store.Store, id string) {
	_ = os.Remove(figuresPath(s, id)) // usually there is none
}

// DropContext forgets the figures but for the limits, which a compaction does not change.
func DropContext(s *store.Store, id string) {
	limits := ReadFigures(s, id, time.Time{}).Limits
	if limits == nil || saveFigures(s, id, Figures{Percent: -1, Limits: limits}) != nil {
		DropFigures(s, id)
	}
}

// NoteFigures keeps the status line's figures for the nudge. Figures that have not changed keep their
// place in the transcript, so a refresh cannot make one from before a compaction look new.
func NoteFigures(s *store.Store, id, transcript string, figures Figures, now time.Time) error {
	old := ReadFigures(s, id, now)
	figures.At = old.At
	figures.Limits = old.Limits.With(figures.Limits...)
	sameContext := figures.Window == old.Window && figures.Tokens == old.Tokens && figures.Percent == old.Percent
	if !sameContext || figures.Model != old.Model {
		figures.At = sys.Size(transcript)
	} else if old.Age < time.Minute && slices.Equal(figures.Limits, old.Limits) {
		return nil
	}
	return saveFigures(s, id, figures)
}
