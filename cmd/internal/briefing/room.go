package briefing

import (
	"unicode/utf16"
	"unicode/utf8"
)

// Room is an amount of text. Characters are counted in UTF-16 units, as Claude Code's limit is.
type Room struct{ Characters, Bytes int }

// Unlimited is more than any briefing takes.
const Unlimited = 1 << 30

// Usual is the room that a briefing has, unless its agent or the user allows another.
func Usual() Room { return Room{Characters: 9000, Bytes: 14000} }

func sizeOf(s string) Room {
	size := Room{Bytes: len(s), Characters: utf8.RuneCountInString(s)}
	if size.Characters < size.Bytes {
		for _, r := range s {
			size.Characters += utf16.RuneLen(r) - 1
		}
	}
	return size
}

func (r Room) plus(other Room) Room {
	return Room{r.Characters + other.Characters, r.Bytes + other.Bytes}
}

func (r Room) minus(other Room) Room {
	return Room{r.Characters - other.Characters, r.Bytes - other.Bytes}
}

func (r Room) holds(size Room) bool { return size.Characters <= r.Characters && size.Bytes <= r.Bytes }

// share returns so many hundredths of it.
func (r Room) share(percent int) Room {
	return Room{r.Characters / 100 * percent, r.Bytes / 100 * percent}
}

// least is the smaller of its two limits, for text that is taken to be ASCII.
func (r Room) least() int { return min(r.Characters, r.Bytes) }
