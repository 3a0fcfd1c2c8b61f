package load

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/lifecycle"
	"github.com/handoff-toolkit/handoff/cmd/internal/portable"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/thread"
	"github.com/handoff-toolkit/handoff/pkg/document"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Resume takes a handoff up: it briefs, and makes that handoff the one this session continues.
// With no name and nothing in the project, it takes the newest label.
func (v *View) Resume(name string) (*Briefing, error) {
	c, err := pick(v, name)
	t, unnamed := v.findTask(v.allTasks(), name)
	switch isTasks := name != "" && unnamed == nil; {
	case isTasks && (err != nil || (t.Named && t.Name == name)):
		return v.resumeTask(name)
	case err != nil && len(v.allTasks()) > 0:
		return nil, fmt.Errorf("%w; and %w", err, unnamed)
	case err != nil:
		return nil, err
	}
	if labels := v.p.Home.Labels().Slugs(); c.Notes == nil && c.Later == nil && len(labels) > 0 {
		if c.Notes, err = portable.Label(v.p.Portable(), labels[0]); err != nil {
			return nil, err
		}
	}
	if c.Notes == nil && c.Later == nil && c.Slight == nil {
		return nil, errors.New("there is no handoff to resume; handoff-load list shows what there is")
	}
	b := brief(v, c, pickUp)
	takeUp(v, c)
	return b, nil
}

func takeUp(v *View, c thread.Choice) {
	p := v.p
	if p.Session == "" {
		return
	}
	t := v.task(cmp.Or(c.Task, v.taskOf(c.Previous())))
	_, err := p.Update(func(r *lifecycle.Session) error {
		if t != nil && t.ID != r.State.Task {
			r.State.Task = t.ID
			r.State.TaskName = ""
			if t.Named {
				r.State.TaskName = t.Name
			}
			r.State.Follows = ""
			r.State.Continue(document.Meta{}, p.Now)
		}
		r.State.NextTask = ""
		r.State.Label = ""
		r.State.Active = cmp.Or(r.State.Active, p.Now)
		offer(p, r.State, c)
		if c.Notes != nil && c.Notes.External {
			// It continues no thread of ours, unless it was exported from one.
			r.State.Continue(document.Meta{}, p.Now)
			offer(p, r.State, thread.Choice{Notes: v.handoffs.ByID(c.Notes.Meta.ID)})
		}
		r.State.Claimed = r.State.Offered
		return nil
	})
	if err != nil {
		p.Report.Tellf("this session's state cannot be written, so its next Notes will not continue this handoff: %v", err)
	}
}

// Read briefs from any Markdown handoff. Nothing in it binds.
func Read(p *project.Project, path, raw string, modified time.Time) (*Briefing, error) {
	h, err := portable.Parse(p.Portable(), path, raw, modified)
	if err != nil {
		return nil, err
	}
	v := NewView(p, &store.Handoffs{}, nil)
	d := newDraft(v)
	d.addNotes(h)
	d.addReport("the session that wrote it", stored(h), "")
	d.in.WholeFile = text.Path(path)
	b := d.render()
	b.Path = path
	if _, known := sessionlog.ReadState(p.Store, p.Session); known && portable.IsExport(p.Portable(), h) {
		takeUp(v, thread.Choice{Notes: h})
	}
	return b, nil
}
