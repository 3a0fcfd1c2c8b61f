package session

import (
	"cmp"
	"errors"
	"path/filepath"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/briefing"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Resume takes a handoff up: it briefs, and makes that handoff the one this session continues.
func (s *Session) Resume(name string) (*Briefing, error) {
	v, me := s.survey()
	c, err := v.pick(name, me)
	if labels := s.Store.Labels(); err == nil && c.notes == nil && c.later == nil && len(labels) > 0 {
		c.notes, err = s.label(labels[0])
		c.foreign = true
	}
	if err != nil {
		return nil, err
	}
	if c.notes == nil && c.later == nil && c.slight == nil {
		return nil, errors.New("there is no handoff to resume; handoff-load list shows what there is")
	}
	b := v.brief(c, pickUp, me)
	v.takeUp(c)
	return b, nil
}

func (v *view) takeUp(c choice) {
	if v.ID == "" {
		return
	}
	_, err := v.record(v.ID, func(r *recorder) error {
		r.state.Label, r.state.Active = "", cmp.Or(r.state.Active, v.Now)
		if r.offer(c); c.foreign {
			r.state.Parent, r.state.Thread, r.state.ParentTime = "", "", v.Now
			if origin := v.shelf.ByID(c.notes.Meta.ID); origin != nil {
				r.offer(choice{notes: origin})
			}
		}
		r.state.Claimed = r.state.Offered
		return nil
	})
	if err != nil {
		v.Tellf("this session's state cannot be written, so its next Notes will not continue this handoff: %v", err)
	}
}

// Read briefs from any Markdown handoff. Nothing in it binds.
func (s *Session) Read(path, raw string, modified time.Time) (*Briefing, error) {
	e, err := s.foreignEntry(path, raw, modified)
	if err != nil {
		return nil, err
	}
	v := s.newView(&store.Shelf{}, nil)
	in := &briefing.Input{Now: s.Now, MaxBytes: int(s.Settings.MaxBytes), Command: s.Command}
	v.addNotes(in, choice{notes: e, foreign: true})
	if e.Observed != "" {
		in.Reports = []briefing.Report{{About: "the session that wrote it", Markdown: redact.Text(e.Observed)}}
	}
	in.WholeFile = text.Path(path)
	b := v.render(in, []string{"Notes from " + v.describe(e)})
	b.Path = path
	if _, known := s.Store.State(s.ID); known && path == filepath.Join(s.Store.Root, store.ExportPath) {
		v.takeUp(choice{notes: e, foreign: true})
	}
	return b, nil
}
