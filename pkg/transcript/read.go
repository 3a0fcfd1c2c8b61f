package transcript

import (
	"bytes"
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
	lines := lineReader{r: r, buf: make([]byte, 0, 8<<10)}
	for !p.stopped {
		line, size, err := lines.next()
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case err != nil && (size > maxLine || !whole(line)):
			return nil
		case size > maxLine:
			c.Damaged++
		default:
			p.line(line)
		}
		c.Offset += size
		if err != nil {
			return nil
		}
	}
	return nil
}

// lineReader reuses one buffer, which grows only for a line that needs it.
type lineReader struct {
	r     io.Reader
	buf   []byte
	start int
}

// next returns a line and its size in the file. The line is incomplete if size exceeds maxLine.
func (l *lineReader) next() (line []byte, size int64, err error) {
	searched := 0
	for {
		rest := l.buf[l.start:]
		if i := bytes.IndexByte(rest[searched:], '\n'); i >= 0 {
			n := searched + i + 1
			l.start += n
			return rest[:n], size + int64(n), nil
		}
		if err != nil {
			l.start = len(l.buf)
			return rest, size + int64(len(rest)), err
		}
		if len(rest) >= maxLine {
			size = size + int64(len(rest))
			rest = nil
		}
		searched = len(rest)
		l.makeRoom(rest)
		var n int
		n, err = l.r.Read(l.buf[len(l.buf):cap(l.buf)])
		l.buf = l.buf[:len(l.buf)+n]
	}
}

// makeRoom moves rest to the front of the buffer. A small read touches little memory, and a
// long one soon works in large blocks.
func (l *lineReader) makeRoom(rest []byte) {
	const block = 256 << 10
	switch size := cap(l.buf); {
	case len(rest) == size, len(l.buf) == size && size < block:
		l.buf = append(slices.Grow([]byte(nil), min(2*size, maxLine+block)), rest...)
	case len(rest) != len(l.buf):
		l.buf = append(l.buf[:0], rest...)
	}
	l.start = 0
}
