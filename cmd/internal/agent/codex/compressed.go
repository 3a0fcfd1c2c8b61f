package codex

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Codex can be told to compress old rollouts. Such a file no longer grows.
const compressedSuffix = ".zst"

func isCompressed(head []byte) bool { return bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")) }

// Decompress is set by package compressed. The programs that run at each turn do without, since they meet only live rollouts.
var Decompress = func(io.Reader) (io.Reader, error) { return nil, errors.New("the rollout is compressed") }

// compressed reads a rollout whole, since there is no place in it to go on from.
func (r *reader) compressed(from io.Reader) error {
	counted := &io.LimitedReader{R: from, N: math.MaxInt64}
	plain, err := Decompress(counted)
	if err != nil {
		return err
	}
	var inside agent.Position
	if agent.Records(plain, &inside, r.record) != nil {
		inside.Damaged++ // it is cut short, and what came before stands
	}
	r.Damaged += inside.Damaged
	if !r.Stopped {
		_, err = io.Copy(io.Discard, counted)
		r.Offset = math.MaxInt64 - counted.N
	}
	return err
}

// openRollout gives a rollout's lines, whether or not it is compressed.
func openRollout(path string) (io.ReadCloser, error) {
	file, err := sys.OpenAny(path)
	if err != nil || !strings.HasSuffix(path, compressedSuffix) {
		return file, err
	}
	plain, err := Decompress(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{plain, file}, nil
}
