package dump

import (
	"bufio"
	"errors"
	"io"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

func bashCursorPath(dir, id string) string {
	return filepath.Join(dir, "."+store.DumpPrefix+id+".cursor")
}

// BashCursor returns how many transcript lines the bash tool had dumped into dir.
func BashCursor(dir, id string) (lines int64, found bool) {
	return readNumber(bashCursorPath(dir, id))
}

// BashStart returns when the bash tool first saw a session, or the zero time.
func BashStart(dir, id string) time.Time {
	if seconds, ok := readNumber(filepath.Join(dir, ".session_started_"+id)); ok {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Time{}
}

func readNumber(path string) (int64, bool) {
	content, _, _ := sys.Read(path, 64) // unreadable fails to parse
	n, err := strconv.ParseInt(strings.TrimSpace(content), 10, 64)
	return n, err == nil && n >= 0
}

// Covered returns how many bytes of a transcript the dump in dir holds, by our last cursor in it
// or else by the bash tool's count of lines.
func (i Index) Covered(dir, id string, transcriptFile io.ReaderAt) (offset int64, known bool) {
	if i.HasCursor {
		return i.Offset, true
	}
	lines, found := BashCursor(dir, id)
	if !found {
		return 0, false
	}
	return afterLines(io.NewSectionReader(transcriptFile, 0, math.MaxInt64), lines), true
}

// afterLines returns the offset that follows n lines, or 0 if there are fewer: then the
// transcript is not the one that was counted.
func afterLines(r io.Reader, n int64) (offset int64) {
	reader := bufio.NewReaderSize(r, 64<<10)
	for n > 0 {
		part, err := reader.ReadSlice('\n')
		offset += int64(len(part))
		if err == nil {
			n--
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return 0
		}
	}
	return offset
}
