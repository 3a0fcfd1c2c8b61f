// Package compressed lets a program that imports it read the rollouts that Codex has compressed.
// Its library takes a tenth of a hook's time to start.
package compressed

import (
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent/codex"
)

func init() {
	// A decoder that starts no goroutine needs no closing.
	codex.Decompress = func(from io.Reader) (io.Reader, error) {
		return zstd.NewReader(from, zstd.WithDecoderConcurrency(1))
	}
}
