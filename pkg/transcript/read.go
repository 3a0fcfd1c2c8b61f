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
	lines := bufio.NewReaderSize(r, 64<<10)
	var long []byte
	for !p.stopped {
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
			p.line(line)
		}
		c.Offset += size
		if last {
			break
		}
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
