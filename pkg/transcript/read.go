package transcript

import (
	"bufio"
	"errors"
	"io"
	"slices"
)

const maxLine = 32 << 20

// Read passes each event in r to visit, in order. r must be positioned at c.Offset, and c is
// moved past what was read. A last line that is still being written is left for the next call.
//
// Once visit returns false, Read stops at the end of that line. Texts over 256 KiB lose their
// middle, and a line over 32 MiB is skipped and counted as damaged.
func Read(r io.Reader, c *Cursor, visit func(Event) bool) error {
	p := parser{cursor: c, visit: visit}
	defer p.releaseEarlyResults()
	return eachLine(r, c, func(line []byte) bool {
		p.line(line)
		return !p.stopped
	})
}

// Records is [Read] for the reader of another JSON Lines format: it passes on each whole object,
// while c.Offset is at the start of its line, and counts the rest as damaged.
func Records(r io.Reader, c *Cursor, visit func(object []byte) bool) error {
	return eachLine(r, c, func(line []byte) bool {
		more := true
		for line = trim(line); len(line) > 0; {
			end := blockEnd(line, 0)
			if line[0] != '{' || end < 0 {
				c.Damaged++
				break
			}
			more = visit(line[:end]) && more
			line = trim(line[end:])
		}
		return more
	})
}

// Field returns the string or number at a path of keys in a JSON object, or nothing.
// A huge text loses its middle, as in [Read].
func Field(object []byte, keys ...string) string { return field(object, keys...) }

func eachLine(r io.Reader, c *Cursor, visit func(line []byte) (more bool)) error {
	lines := bufio.NewReaderSize(r, 64<<10)
	var long []byte
	for more := true; more; {
		line, size, err := nextLine(lines, &long)
		last := errors.Is(err, io.EOF)
		switch {
		case err != nil && !last:
			return err
		case last && (size > maxLine || !whole(line)):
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
