// Package document reads and writes handoff documents, and the Notes inside them.
//
// The envelope is that of claude-code-handoff, so each tool reads the other's files. This
// package neither signs nor verifies (see package seal): a parsed document is only as
// trustworthy as its bytes.
package document

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/internal/envelope"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Headings of a document that other text repeats.
const (
	// RepoHeading opens a Snapshot, and is followed by the project's name.
	RepoHeading     = envelope.RepoHeading
	ObservedHeading = envelope.ObservedHeading
	NotesHeading    = envelope.NotesHeading
)

// HasNotes reports whether someone wrote a document's Notes, at a fraction of the cost of [Parse].
func HasNotes(raw string) bool {
	_, notes, _ := strings.Cut(raw, "\n"+envelope.NotesHeading)
	return !strings.HasPrefix(strings.TrimSpace(notes), envelope.Placeholder)
}

// ErrCorrupt is returned by [Parse] for a file that is empty, binary or cut short.
var ErrCorrupt = errors.New("it is empty, cut short or not a handoff")

// Document is one handoff. Its Markdown fields hold no markers and no heading of their own.
type Document struct {
	Name    string    // of the project
	Time    time.Time // when it was written
	Root    string
	InGit   bool
	Session string // the writer's id, if known
	Meta    Meta

	Pin       string
	PinSource string
	// PinMarked and RulesMarked report that the text lies between binding markers.
	// That makes it binding only if the seal verifies too.
	PinMarked   bool
	Rules       string
	RulesMarked bool

	Snapshot string // git state and in-flight documents
	Observed string
	Notes    string // empty until someone writes them
	// Log holds the receipts of a document that has no Notes to keep them in.
	Log []string
}

// Meta is what this tool records beyond the shared envelope.
type Meta struct {
	// Version is 1, or 0 in a document of claude-code-handoff, whose ID, Head and Branch are derived.
	Version int    `json:"v"`
	ID      string `json:"id"`
	Nanos   int64  `json:"ns,omitempty"`     // Time, precise enough to order two writes
	Parent  string `json:"parent,omitempty"` // the handoff that the writer had loaded
	Thread  string `json:"thread,omitempty"` // shared by a chain of parents
	Unread  string `json:"unread,omitempty"` // a handoff that this one replaced without loading it
	Head    string `json:"head,omitempty"`
	Branch  string `json:"branch,omitempty"`
	// Files maps each path that the Notes list to a hash of its content, empty if it did not exist.
	Files map[string]string `json:"files,omitempty"`
	Pin   string            `json:"pin,omitempty"`   // a hash of the pin file
	Draft string            `json:"draft,omitempty"` // a hash of the Notes as they were handed in
	// Bare marks a document first written with no Notes, and Slight one with nothing to report.
	Bare       bool `json:"bare,omitempty"`
	Slight     bool `json:"slight,omitempty"`
	Unattended bool `json:"unattended,omitempty"`
	// AllRules means that Rules is a copy of all of the project's binding rules at the time.
	AllRules bool `json:"all_rules,omitempty"`
	// Machine names the one on which the Notes were written, if they came by sync.
	Machine string `json:"machine,omitempty"`
}

// Parse reads a handoff of any version. Markdown with no envelope becomes its Notes.
func Parse(raw string) (*Document, error) {
	lines := envelope.Lines(strings.ReplaceAll(strings.TrimPrefix(raw, "\ufeff"), "\r\n", "\n"))
	if corrupt(raw, lines) {
		return nil, ErrCorrupt
	}
	d := &Document{}
	body := d.readHeader(lines)
	if !d.readSections(body) {
		begun := len(body) > 0 || strings.Contains(raw, envelope.Meta)
		hasHeader := d.Name != "" && d.Root != ""
		if hasHeader && begun && !strings.Contains(raw, envelope.Trailer) {
			return nil, ErrCorrupt
		}
		d = &Document{Notes: join(lines), Time: d.Time}
	}
	if d.Meta.ID == "" {
		d.Meta.ID = text.Hash(d.Time.String() + d.Snapshot + d.Notes + d.Rules)[:8]
		d.Meta.Thread = "bash"
		d.Meta.Head = codeAfter(d.Snapshot, "**HEAD:** ")
		d.Meta.Branch = codeAfter(d.Snapshot, "**Branch:** ")
	}
	return d, nil
}

func corrupt(raw string, lines []string) bool {
	heading := false
	prefix := false
	trailer := false
	for _, line := range lines {
		heading = heading || strings.HasPrefix(line, "#")
		prefix = prefix || strings.HasPrefix(line, envelope.Trailer)
		trailer = trailer || envelope.Sum(line, envelope.Trailer) != ""
	}
	cutInTrailer := prefix && !trailer
	return !heading || cutInTrailer || strings.Contains(raw, "\x00")
}

func endsHeader(line string) bool {
	return line == "---" || line == envelope.Begin || strings.HasPrefix(line, "## ")
}

// readHeader takes each marker from its own position only, above the first rule or section.
func (d *Document) readHeader(lines []string) (body []string) {
	var written int64
	for len(lines) > 0 && !endsHeader(lines[0]) {
		line := strings.TrimSuffix(lines[0], " -->")
		lines = lines[1:]
		if name, ok := strings.CutSuffix(line, titleSuffix); ok {
			d.Name = strings.TrimPrefix(name, "# ")
		} else if stamp, ok := strings.CutPrefix(line, envelope.Generated); ok {
			d.Time, _ = time.Parse("2006-01-02 15:04 UTC", stamp) // zero if unreadable
		} else if root, ok := strings.CutPrefix(line, envelope.Root); ok {
			d.Root, d.InGit = strings.CutSuffix(strings.TrimSuffix(root, " in_git=0"), " in_git=1")
		} else if writer, ok := strings.CutPrefix(line, envelope.Writer+"sid="); ok {
			id, seconds, _ := strings.Cut(writer, " t=")
			written, _ = strconv.ParseInt(seconds, 10, 64)
			if text.Only(id, "_-") { // zero if unreadable
				d.Session = id
			}
		} else if meta, ok := strings.CutPrefix(line, envelope.Meta); ok {
			if json.Unmarshal([]byte(meta), &d.Meta) != nil || !text.IsHex(d.Meta.ID) {
				d.Meta = Meta{}
			}
		}
	}
	// The shared lines win, since the other tool updates only those.
	switch precise := time.Unix(0, d.Meta.Nanos).UTC(); {
	case written > 0 && written != precise.Unix():
		d.Time = time.Unix(written, 0).UTC()
	case written > 0 || precise.Truncate(time.Minute).Equal(d.Time):
		d.Time = precise
	}
	return lines
}

// readSections reports whether it reached the Notes heading.
func (d *Document) readSections(lines []string) bool {
	var pin, snapshot, observed, rules []string
	var into *[]string
	inRegion := false
	balanced := markersBalance(lines)
	for i, line := range lines {
		// A region holds its heading's text and nothing else, whatever that text looks like.
		opensRegion := i > 0 && lines[i-1] == envelope.Begin
		switch {
		case line == envelope.Begin:
			inRegion = balanced
			into = nil
		case line == envelope.End:
			inRegion = false
			into = nil
		case inRegion && !opensRegion:
			if into != nil {
				*into = append(*into, line)
			}
		case line == envelope.PinHeading && pin == nil && snapshot == nil:
			into = &pin
			d.PinMarked = inRegion
		case line == envelope.RulesHeading:
			into = &rules
			rules = nil
			d.RulesMarked = inRegion
		case line == envelope.VerifyHeading:
			into = nil
		case line == envelope.ObservedHeading:
			into = &observed
		case line == envelope.NotesHeading:
			d.readPin(pin)
			d.Snapshot = join(snapshot)
			d.Observed = join(observed)
			d.Rules = join(withoutComments(rules))
			d.readNotes(lines[i+1:])
			return true
		case strings.HasPrefix(line, envelope.RepoHeading), into == nil && strings.HasPrefix(line, "## "):
			into = &snapshot
			snapshot = append(snapshot, line)
		case into != nil:
			*into = append(*into, line)
		}
	}
	return false
}

func markersBalance(lines []string) bool {
	open := false
	for _, line := range lines {
		if line == envelope.Begin || line == envelope.End {
			if open == (line == envelope.Begin) {
				return false
			}
			open = !open
		}
	}
	return !open
}

func (d *Document) readPin(lines []string) {
	d.Pin = join(withoutComments(lines))
	if note, body, _ := strings.Cut(d.Pin, "\n\n"); strings.HasPrefix(note, "_") && strings.HasSuffix(note, "_") {
		d.PinSource = codeAfter(note, " ")
		d.Pin = body
	}
}

func (d *Document) readNotes(lines []string) {
	d.Notes = join(lines)
	first, rest, _ := strings.Cut(d.Notes, "\n")
	if first != envelope.Placeholder && !strings.Contains(first, "The /handoff skill should append decisions") {
		return
	}
	d.Notes = ""
	for line := range strings.Lines(rest) {
		if entry, ok := strings.CutPrefix(strings.TrimSpace(line), "- "); ok {
			d.Log = append(d.Log, entry)
		}
	}
}

func withoutComments(lines []string) (kept []string) {
	for _, line := range lines {
		if !strings.HasPrefix(line, "<!--") || !strings.HasSuffix(strings.TrimSpace(line), "-->") {
			kept = append(kept, line)
		}
	}
	return kept
}

// join drops trailers, outer blank lines, and the rule that separates a section from the next.
func join(lines []string) string {
	if slices.ContainsFunc(lines, envelope.IsTrailer) {
		lines = slices.DeleteFunc(slices.Clone(lines), envelope.IsTrailer)
	}
	s := strings.TrimSpace(strings.Join(lines, "\n"))
	if s == "---" {
		return ""
	}
	return strings.TrimSpace(strings.TrimSuffix(s, "\n\n---"))
}

// codeAfter returns the code span that follows label.
func codeAfter(s, label string) string {
	_, s, _ = strings.Cut(s, label+"`")
	s, _, _ = strings.Cut(s, "`")
	return s
}
