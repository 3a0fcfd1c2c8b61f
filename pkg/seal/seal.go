// Package seal signs and verifies handoff documents, byte for byte as claude-code-handoff does.
//
// A document ends with two HMAC-SHA256 trailers. The last covers every line. The one before it
// covers the skeleton, which is everything but the bodies of Rules and Notes, so that those two
// can be edited and sealed again while no marker or heading can move.
//
// A seal says only that the holder of the key wrote the text. Whether its rules may bind in a
// given project is for the caller to decide.
package seal

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/pkg/internal/envelope"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Reasons why Verify and Restamp refuse a document.
var (
	ErrUnsigned  = errors.New("it is not sealed")
	ErrTampered  = errors.New("it was edited after it was sealed, or sealed with another key")
	ErrStructure = errors.New("something outside its Rules and Notes was edited, or it was sealed with another key")
)

// Sign appends both trailers to doc, which must have none.
// The key is the content of the key file less trailing line feeds, not hex-decoded.
func Sign(key []byte, doc string) string {
	if doc != "" && !strings.HasSuffix(doc, "\n") {
		doc += "\n"
	}
	lines := envelope.Lines(doc)
	first := envelope.SkeletonTrailer + mac(key, skeleton(lines)) + " -->"
	second := envelope.Trailer + mac(key, append(lines, first)) + " -->"
	return doc + first + "\n" + second + "\n"
}

// Verify returns nil if doc is as the holder of key sealed it.
func Verify(key []byte, doc string) error {
	sum, found := lastTrailer(doc, envelope.Trailer)
	if !found {
		return ErrUnsigned
	}
	if strings.Contains(doc, "\x00") || !hmac.Equal([]byte(sum), []byte(mac(key, envelope.Lines(doc)))) {
		return ErrTampered
	}
	return nil
}

// skeleton returns a document's lines without its trailers and without the bodies of Rules and Notes.
func skeleton(lines []string) []string {
	kept := make([]string, 0, len(lines))
	inRules := false
	afterBegin := false
	for _, line := range lines {
		switch {
		case afterBegin:
			afterBegin = false
			kept = append(kept, line)
			inRules = line == envelope.RulesHeading
			if inRules {
				kept = append(kept, "<<SKEL-RULES-BODY>>")
			}
		case envelope.IsTrailer(line):
		case line == envelope.NotesHeading:
			return append(kept, line, "<<SKEL-NOTES-BODY>>")
		case inRules && line != envelope.End:
		default:
			inRules = false
			afterBegin = line == envelope.Begin
			kept = append(kept, line)
		}
	}
	return kept
}

// Restamp seals doc again after an edit to its Rules or Notes, and disarms any marker typed
// into them. If session is an id, and the document names its writer, that becomes session at now.
func Restamp(key []byte, doc, session string, now time.Time) (string, error) {
	sum, found := lastTrailer(doc, envelope.SkeletonTrailer)
	if !found {
		return "", ErrUnsigned
	}
	lines := envelope.Lines(doc)
	if strings.Contains(doc, "\x00") || !hmac.Equal([]byte(sum), []byte(mac(key, skeleton(lines)))) {
		return "", ErrStructure
	}
	var b strings.Builder
	inHeader := true
	inRegion := false
	inNotes := false
	for i, line := range lines {
		inHeader = inHeader && line != "---"
		inNotes = inNotes || line == envelope.NotesHeading
		mayOpen := !inRegion && !inNotes && i+1 < len(lines)
		switch {
		case envelope.IsTrailer(line):
			continue
		case inHeader && text.Only(session, "_-") && strings.HasPrefix(line, envelope.Writer):
			line = envelope.WriterLine(session, now)
		case line == envelope.Begin && mayOpen && opensRegion(lines[i+1]):
			inRegion = true
		case line == envelope.End && inRegion && !inNotes:
			inRegion = false
		case line == envelope.Begin || line == envelope.End:
			line = "«" + strings.Trim(line, "<!-> ") + "» (typed in, so it marks nothing)"
		}
		b.WriteString(line + "\n")
	}
	return Sign(key, b.String()), nil
}

func opensRegion(line string) bool {
	return line == envelope.PinHeading || line == envelope.VerifyHeading || line == envelope.RulesHeading
}

func mac(key []byte, lines []string) string {
	h := hmac.New(sha256.New, key)
	var covered []byte
	for _, line := range lines {
		if envelope.Sum(line, envelope.Trailer) == "" {
			covered = append(append(covered[:0], line...), '\n')
			h.Write(covered)
		}
	}
	return hex.EncodeToString(h.Sum(nil))
}

// lastTrailer finds the last line with the prefix. Its sum is empty if it is malformed.
func lastTrailer(doc, prefix string) (sum string, found bool) {
	i := strings.LastIndex(doc, "\n"+prefix) + 1
	if !strings.HasPrefix(doc[i:], prefix) {
		return "", false
	}
	line, _, _ := strings.Cut(doc[i:], "\n")
	return envelope.Sum(line, prefix), true
}
