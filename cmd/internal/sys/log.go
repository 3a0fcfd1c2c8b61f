package sys

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"runtime/debug"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// A log is a file of lines in which some commit those before them.

// LastLine offers accept each line that starts with prefix, from the end of a file, and returns
// the offset after the first that it takes. It returns 0 if there is none.
func LastLine(file io.ReaderAt, size int64, prefix string, accept func(line []byte) (bool, error)) (int64, error) {
	for window := int64(4 << 10); ; window *= 16 {
		start := max(0, size-window)
		tail := make([]byte, size-start)
		if _, err := file.ReadAt(tail, start); err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		for end := bytes.LastIndexByte(tail, '\n'); end >= 0; {
			previous := bytes.LastIndexByte(tail[:end], '\n')
			line := tail[previous+1 : end]
			whole := previous >= 0 || start == 0
			if whole && bytes.HasPrefix(line, []byte(prefix)) {
				if taken, err := accept(line); taken || err != nil {
					return start + int64(end) + 1, err
				}
			}
			end = previous
		}
		if start == 0 {
			return 0, nil
		}
	}
}

// AppendAt cuts a file of some size back to length, and adds data. If that fails, the file is left at length.
func AppendAt(file *os.File, size, length int64, data []byte) error {
	if size != length {
		if err := file.Truncate(length); err != nil {
			return err
		}
	}
	if _, err := file.WriteAt(data, length); err != nil {
		return errors.Join(err, file.Truncate(length))
	}
	return nil
}

// TailHash identifies a file's content just before an offset, so that one which was rewritten is told from one which grew.
func TailHash(file io.ReaderAt, offset int64) string {
	before := make([]byte, min(offset, 512))
	n, _ := file.ReadAt(before, offset-int64(len(before))) // a short read gives another hash
	return text.Hash(string(before[:n]))
}

// From reads a file from an offset to its end.
func From(file io.ReaderAt, offset int64) io.Reader {
	return io.NewSectionReader(file, offset, math.MaxInt64-offset)
}

// ExpectLongRead lets garbage wait longer while the heap is small, and not at all once a huge
// line has made it large.
func ExpectLongRead() {
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(44 << 20)
}
