package agent

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/buger/jsonparser"
)

const maxLine = 32 << 20

// ErrDamaged is a record that cannot be read.
var ErrDamaged = errors.New("damaged record")

// Records is [Lines] for a reader that wants each whole object. It passes that on
// while c.Offset is at the start of its line, and counts the rest as damaged.
func Records(r io.Reader, c *Position, visit func(object []byte) bool) error {
	return Lines(r, c, func(line []byte) bool {
		more := true
		for line = Trim(line); len(line) > 0; {
			end := blockEnd(line, 0)
			if line[0] != '{' || end < 0 {
				c.Damaged++
				break
			}
			more = visit(line[:end]) && more
			line = Trim(line[end:])
		}
		return more
	})
}

// Lines passes on each line of r, which must stand at c.Offset, and moves c past it. A last line that is
// still being written is left for the next call. One over 32 MiB is skipped, and counted as damaged.
func Lines(r io.Reader, c *Position, visit func(line []byte) (more bool)) error {
	lines := bufio.NewReaderSize(r, 64<<10)
	var long []byte
	for more := true; more; {
		line, size, err := nextLine(lines, &long)
		last := errors.Is(err, io.EOF)
		switch {
		case err != nil && !last:
			return err
		case last && (size > maxLine || !Whole(line)):
			return nil
		case size > maxLine:
			c.Damaged++
		default:
			more = visit(line)
		}
		c.Offset += size
		more = more && !last
	}
	return nil
}

// nextLine returns a line and its size in the file. One that outgrows the reader's buffer is
// gathered in long, which is reused. The line is incomplete if size exceeds maxLine.
func nextLine(lines *bufio.Reader, long *[]byte) (line []byte, size int64, err error) {
	line, err = lines.ReadSlice('\n')
	size = int64(len(line))
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, size, err
	}
	*long = append((*long)[:0], line...)
	for errors.Is(err, bufio.ErrBufferFull) {
		line, err = lines.ReadSlice('\n')
		size += int64(len(line))
		if size > maxLine {
			continue
		}
		if len(*long)+len(line) > cap(*long) {
			*long = slices.Grow(*long, len(*long)) // doubling leaves less garbage than append's smaller steps
		}
		*long = append(*long, line...)
	}
	return *long, size, err
}

// Trim drops the space around a line, a byte order mark and the zeros that a power cut leaves.
func Trim(line []byte) []byte {
	return bytes.Trim(bytes.TrimPrefix(line, []byte("\ufeff")), " \t\r\n\x00")
}

// Whole reports whether a line with no line feed holds only complete records.
func Whole(line []byte) bool {
	for line = Trim(line); len(line) > 0; {
		end := blockEnd(line, 0)
		if line[0] != '{' || end < 0 {
			return false
		}
		line = Trim(line[end:])
	}
	return true
}

// Field returns the string or number at a path of keys, or nothing.
func Field(object []byte, keys ...string) string {
	value, kind, _, err := jsonparser.Get(object, keys...)
	if err != nil || (kind != jsonparser.String && kind != jsonparser.Number) {
		return ""
	}
	return Decode(value)
}

// Decode unescapes a JSON string. A huge one loses its middle, from one word break to another
// so that no token is cut in two, and a bad escape leaves the text as it was stored.
func Decode(raw []byte) string {
	const half = 128 << 10
	if len(raw) > 2*half {
		head := raw[:half]
		tail := raw[len(raw)-half:]
		if i := bytes.LastIndexByte(head, ' '); i > half/2 {
			head = head[:i]
		} else if i := bytes.LastIndexByte(head, '\\'); i > half-12 {
			head = bytes.TrimRight(head[:i], `\`)
		}
		if i := bytes.IndexByte(tail, ' '); i >= 0 && i < half/2 {
			tail = tail[i+1:]
		}
		return Decode(head) + " … " + Decode(tail)
	}
	s, err := jsonparser.ParseString(raw)
	if err != nil {
		s = string(raw)
	}
	if utf8.ValidString(s) { // far quicker than the repair
		return s
	}
	return strings.ToValidUTF8(s, "\ufffd")
}

// OpensWithElement reports whether a message begins with a whole element of one of some tags, as an agent's own do.
func OpensWithElement(message, tags string) bool {
	for tag := range strings.FieldsSeq(tags) {
		if strings.HasPrefix(message, "<"+tag) && strings.Contains(message, "</"+tag+">") {
			return true
		}
	}
	return false
}
