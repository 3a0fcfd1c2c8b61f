// Package digest folds a session's events into Observed: what was asked, decided and changed.
//
// It reports facts and quotes people; it never summarises. Every text is redacted and then
// shortened, and every list is bounded, so a Digest stays small however long the session runs.
// A Digest survives a round trip through JSON and can go on from there.
package digest

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const (
	maxRequests  = 300
	maxFiles     = 2000
	maxListed    = 40 // decisions, commits, to-dos, branches and pull requests
	requestBytes = 300
	substantial  = 200 // a reply this long says more than "Done."
)

// Digest is what a session did. The zero value is ready for [Digest.Add].
type Digest struct {
	Session string    `json:"session,omitempty"`
	Dir     string    `json:"dir,omitempty"` // where the session began
	Start   time.Time `json:"start,omitzero"`
	End     time.Time `json:"end,omitzero"`
	// Ending says how the last turn stopped, and CutOff lists its calls of unknown outcome.
	Ending string   `json:"ending,omitempty"`
	CutOff []string `json:"cut_off,omitempty"`

	Requests []Request `json:"requests,omitempty"`
	// Omitted counts the requests between the first and the second that no longer fit.
	Omitted      int               `json:"omitted_requests,omitempty"`
	Decisions    []string          `json:"decisions,omitempty"`
	Files        []File            `json:"files,omitempty"` // the most recently edited comes last
	OmittedFiles int               `json:"omitted_files,omitempty"`
	Commits      []Commit          `json:"commits,omitempty"`
	Branches     []string          `json:"branches,omitempty"`
	PullRequests []string          `json:"pull_requests,omitempty"`
	Check        *Check            `json:"last_check,omitempty"`
	Todos        []transcript.Todo `json:"todos,omitempty"` // open ones only
	Plan         string            `json:"plan_file,omitempty"`

	Reply       string `json:"reply,omitempty"`      // the end of the last substantial reply
	LastWords   string `json:"last_words,omitempty"` // a shorter reply after it
	Pending     string `json:"pending,omitempty"`    // what the latest compaction summary left to do
	Compactions int    `json:"compactions,omitempty"`

	// Remarks are the caller's own facts, such as why the report was made.
	Remarks []string `json:"remarks,omitempty"`
}

// Request is something that the user typed.
type Request struct {
	Text string `json:"text"`
	// Answers is the end of the message that a short reply such as "yes" responded to.
	Answers string `json:"answers,omitempty"`
	// Withdrawn means that the user took it back before any reply.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// File is a file that changed during the session.
type File struct {
	Path string `json:"path"`
	// State is "committed" or "uncommitted" where git said so. From the transcript alone it is
	// "edited", or "edited before a commit".
	State string `json:"state"`
	// Shell marks a change that git saw and no edit tool made.
	Shell bool `json:"shell,omitempty"`
}

const (
	edited       = "edited"
	beforeCommit = "edited before a commit"
	committed    = "committed"
	uncommitted  = "uncommitted"
)

// Commit is a commit made during the session. Either field may be unknown.
type Commit struct {
	Hash    string `json:"hash,omitempty"`
	Subject string `json:"subject,omitempty"`
}

// Check is a test, build or lint run.
type Check struct {
	Command string `json:"command"`
	// Failed is the exit status alone: a run piped into another command fails with status 0.
	Failed      bool   `json:"failed"`
	Output      string `json:"output,omitempty"` // the tail
	EditsFollow bool   `json:"edits_follow"`
}

// Add takes the session's next event.
func (d *Digest) Add(event transcript.Event) {
	if !event.Subagent && event.Kind != transcript.Usage {
		d.place(event)
	}
	for _, e := range Reduce(event) {
		switch e.Kind {
		case transcript.Request:
			d.request(e)
		case transcript.Reply:
			d.reply(e)
		case transcript.Result:
			d.result(e)
		case transcript.Interrupt:
			d.Ending = "the user interrupted the last turn"
		case transcript.APIError:
			d.Ending = "the last turn stopped on an error: " + e.Text
		case transcript.Compaction:
			d.Compactions++
		case transcript.Summary:
			d.Pending = e.Text
		case transcript.PullRequest:
			d.PullRequests = remember(d.PullRequests, e.Text)
		case transcript.Plan:
			d.Plan = e.Text
		default:
		}
	}
}

func (d *Digest) place(e transcript.Event) {
	if d.Dir == "" {
		d.Dir = slashed(e.Dir)
	}
	if e.Session != "" {
		d.Session = e.Session
	}
	if e.Branch != "" && e.Branch != "HEAD" {
		d.Branches = remember(d.Branches, e.Branch)
	}
	if d.Start.IsZero() {
		d.Start = e.Time
	}
	if e.Time.After(d.End) { // timestamps can step back
		d.End = e.Time
	}
}

func (d *Digest) request(e transcript.Event) {
	if n := len(d.Requests); n > 0 && e.Replaces && d.Ending == unanswered {
		d.Requests[n-1].Withdrawn = true
		d.Requests[n-1].Answers = ""
	}
	if n := len(d.Requests); n > 1 {
		d.Requests[n-1].Text = text.Clip(d.Requests[n-1].Text, requestBytes)
	}
	if len(d.Requests) == maxRequests {
		d.Requests = slices.Delete(d.Requests, 1, 2)
		d.Omitted++
	}
	r := Request{Text: e.Text}
	if !e.MidTurn {
		if isShortAnswer(e.Text) {
			r.Answers = text.Tail(d.latestReply(), requestBytes)
		}
		d.CutOff = nil
	}
	d.Requests = append(d.Requests, r)
	d.Ending = unanswered
}

const unanswered = "the latest request has no reply"

// latestReply is empty if something other than a reply came last.
func (d *Digest) latestReply() string {
	switch {
	case d.Ending == unanswered:
		return ""
	case d.LastWords != "":
		return d.LastWords
	}
	return d.Reply
}

func isShortAnswer(request string) bool {
	first, _, _ := strings.Cut(strings.ToLower(request), " ")
	first = strings.TrimRight(first, ",.!):")
	agrees := len(first) == 1 && first != "i" || text.InList("yes yeah yep no nope ok okay sure option both", first)
	return !strings.HasPrefix(request, "/") && (len(request) <= 24 || agrees && len(request) <= 100)
}

func (d *Digest) reply(e transcript.Event) {
	switch {
	case len(e.Text) >= substantial && (!e.MidTurn || len(e.Text) >= 2*substantial) || d.Reply == "":
		d.Reply = e.Text
		d.LastWords = ""
	case len(d.Reply) < substantial:
		d.Reply = e.Text
	case e.Text != d.Reply:
		d.LastWords = e.Text
	}
	d.Ending = "the last turn finished"
	if e.MidTurn {
		d.Ending = midTurn
	}
}

const midTurn = "it stopped in the middle of a turn"

func (d *Digest) result(e transcript.Event) {
	tool := e.Tool
	if !e.Subagent {
		d.Ending = midTurn
	}
	switch {
	case tool.Outcome == transcript.Denied:
		d.decide("denied " + describe(tool) + reason(e.Text))
	case tool.Outcome == transcript.Unknown:
		d.CutOff = remember(d.CutOff, describe(tool))
	case tool.Edits():
		d.edit(tool.Path)
	case tool.Does() == transcript.ProposePlan:
		d.decide("approved " + describe(tool))
		if tool.Path != "" {
			d.Plan = tool.Path
		}
	case tool.Answers != nil:
		for _, a := range tool.Answers {
			d.decide(a.Question + " → " + a.Answer)
		}
	case tool.Does() == transcript.SetTodos:
		d.Todos = nil
		fallthrough
	case tool.Todos != nil:
		for _, todo := range tool.Todos {
			d.todo(todo)
		}
	case tool.Command == commitCommand:
		d.commit(Commit{tool.Commit, tool.Subject})
	case tool.Command != "":
		d.Check = &Check{Command: tool.Command, Failed: tool.Outcome == transcript.Failed, Output: e.Text}
	}
}

func reason(said string) string {
	if said == "" {
		return ""
	}
	return ", saying: " + said
}

func describe(tool *transcript.Tool) string {
	switch {
	case tool.Does() == transcript.ProposePlan:
		return strings.TrimSuffix(`the plan "`+tool.Subject+`"`, ` ""`)
	case tool.Command != "":
		return tool.Name + " " + text.Code(tool.Command)
	case tool.Path != "":
		return tool.Name + " " + text.Code(text.Path(tool.Path))
	}
	return strings.TrimSpace(tool.Name + " " + tool.Subject)
}

func (d *Digest) decide(decision string) { d.Decisions = remember(d.Decisions, decision) }

func (d *Digest) edit(file string) {
	if strings.Contains(file, "/.claude/plans/") {
		d.Plan = file
		return
	}
	if d.Check != nil {
		d.Check.EditsFollow = true
	}
	d.Files = slices.DeleteFunc(d.Files, func(f File) bool { return f.Path == file })
	if len(d.Files) == maxFiles {
		d.Files = slices.Delete(d.Files, 0, 1)
		d.OmittedFiles++
	}
	d.Files = append(d.Files, File{Path: file, State: edited})
}

func (d *Digest) commit(c Commit) {
	for i := range d.Files {
		d.Files[i].State = beforeCommit
	}
	d.Commits = remember(d.Commits, c)
}

func (d *Digest) todo(change transcript.Todo) {
	i := slices.IndexFunc(d.Todos, func(t transcript.Todo) bool { return change.ID != "" && t.ID == change.ID })
	switch closed := change.Status == "completed" || change.Status == "deleted"; {
	case closed && i >= 0:
		d.Todos = slices.Delete(d.Todos, i, i+1)
	case closed:
	case i >= 0:
		if change.Text != "" {
			d.Todos[i].Text = change.Text
		}
		if change.Status != "" {
			d.Todos[i].Status = change.Status
		}
	case change.Text != "":
		d.Todos = remember(d.Todos, change)
	}
}

// remember moves item to the end of a bounded list with no repeats.
func remember[T comparable](list []T, item T) []T {
	if n := len(list); n > 0 && list[n-1] == item {
		return list
	}
	list = slices.DeleteFunc(list, func(other T) bool { return other == item })
	return append(list[max(0, len(list)+1-maxListed):], item)
}

// slashed writes a Windows path with forward slashes.
func slashed(p string) string {
	if len(p) > 2 && p[1] == ':' && p[2] == '\\' {
		return strings.ReplaceAll(p, `\`, "/")
	}
	return p
}

func absolute(dir, file string) string {
	dir = slashed(dir)
	file = slashed(file)
	if dir == "" || path.IsAbs(file) || strings.HasPrefix(file, dir+"/") || len(file) > 1 && file[1] == ':' {
		return path.Clean(file)
	}
	return path.Join(dir, file)
}
