package briefing

import (
	"hash/fnv"
	"math/bits"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// wordSet holds a bit for each longer word of a sentence. Two words may share one, which matters little.
type wordSet [8]uint64

func wordsOf(sentence string) (set wordSet) {
	for word := range text.Terms(sentence) {
		if len(word) >= 4 {
			hash := fnv.New32a()
			_, _ = hash.Write([]byte(word)) // it cannot fail
			bit := hash.Sum32() >> 8 % (64 * uint32(len(set)))
			set[bit/64] |= 1 << (bit % 64)
		}
	}
	return set
}

func (w wordSet) size() (n int) {
	for _, part := range w {
		n += bits.OnesCount64(part)
	}
	return n
}

// repeats reports whether more than 70% of the words are in other.
func (w wordSet) repeats(other wordSet) bool {
	for i := range other {
		other[i] &= w[i]
	}
	size := w.size()
	return size > 3 && 10*other.size() > 7*size
}
