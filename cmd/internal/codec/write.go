// Package codec reads and writes the JSON lines that hooks meet at every run. Start at [Append] and [Parse].
//
// encoding/json studies a type before it first uses it, which takes a seventh of a hook that uses
// each once. These functions follow the same tags and give the same JSON with no preparation.
// A field counts only if it is embedded, or has a tag with a name.
package codec

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Append adds the line for what from points to.
func Append(b []byte, from any) []byte {
	const usualLine = 4 << 10 // each step of growth from nothing would touch a page of its own
	if b == nil {
		b = make([]byte, 0, usualLine)
	}
	return append(appendJSON(b, reflect.ValueOf(from)), '\n')
}

func appendJSON(b []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.String:
		return appendString(b, v.String())
	case reflect.Bool:
		return strconv.AppendBool(b, v.Bool())
	case reflect.Int, reflect.Int64:
		return strconv.AppendInt(b, v.Int(), 10)
	case reflect.Struct:
		if t, ok := reflect.TypeAssert[time.Time](v); ok {
			return append(t.AppendFormat(append(b, '"'), time.RFC3339Nano), '"')
		}
		return appendStruct(b, v)
	default:
	}
	switch {
	case v.IsNil():
		return append(b, "null"...)
	case v.Kind() == reflect.Pointer:
		return appendJSON(b, v.Elem())
	case v.Kind() == reflect.Map:
		b = append(b, '{')
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			b = append(appendString(b, key.String()), ':')
			b = append(appendJSON(b, v.MapIndex(key)), ',')
		}
		return closeWith(b, '}')
	}
	b = append(b, '[')
	for i := range v.Len() {
		b = append(appendJSON(b, v.Index(i)), ',')
	}
	return closeWith(b, ']')
}

func appendStruct(b []byte, v reflect.Value) []byte {
	b = append(b, '{')
	for _, tag := range tagsOf(v.Type()) {
		if field := tag.in(v); !tag.omitIfEmpty || !isEmpty(field) {
			b = append(appendString(b, tag.name), ':')
			b = append(appendJSON(b, field), ',')
		}
	}
	return closeWith(b, '}')
}

func isEmpty(v reflect.Value) bool {
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len() == 0
	}
	return v.IsZero()
}

// tag describes a field. Its place is inner, in the embedded struct at outer if that is not 0; both count from 1.
type tag struct {
	name         string
	omitIfEmpty  bool
	outer, inner uint8
}

func (t tag) in(v reflect.Value) reflect.Value {
	if t.outer > 0 {
		v = v.Field(int(t.outer) - 1)
	}
	return v.Field(int(t.inner) - 1)
}

// studied is a list, which for the few types of one run is cheaper to make than a map. All their tags lie side by side.
var studied struct {
	sync.Mutex
	types atomic.Pointer[studiedType]
	tags  []tag
}

type studiedType struct {
	reflect.Type
	tags []tag
	next *studiedType
}

func tagsOf(t reflect.Type) []tag {
	for known := studied.types.Load(); known != nil; known = known.next {
		if known.Type == t {
			return known.tags
		}
	}
	studied.Lock()
	defer studied.Unlock()
	if studied.tags == nil {
		studied.tags = make([]tag, 0, 256)
	}
	start := len(studied.tags)
	studied.tags = appendTags(studied.tags, t, 0)
	studied.types.Store(&studiedType{t, studied.tags[start:], studied.types.Load()})
	return studied.tags[start:]
}

// appendTags follows one level of embedding.
func appendTags(tags []tag, t reflect.Type, outer uint8) []tag {
	for i := range uint8(t.NumField()) {
		field := t.Field(int(i))
		name, _, omitIfEmpty := strings.Cut(text.Between(string(field.Tag), `json:"`, `"`), ",")
		switch {
		case field.Anonymous && outer > 0:
			panic("codec: " + t.String() + " is embedded, and embeds another")
		case field.Anonymous:
			tags = appendTags(tags, field.Type, i+1)
		case name != "-" && name != "":
			tags = append(tags, tag{name, omitIfEmpty, outer, i + 1})
		}
	}
	return tags
}

func closeWith(b []byte, bracket byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, bracket)
}

func appendString(b []byte, s string) []byte {
	const hex = "0123456789abcdef"
	if !utf8.ValidString(s) {
		s = string([]rune(s))
	}
	b = append(slices.Grow(b, len(s)+2), '"')
	done := 0
	for i := range len(s) {
		char := s[i]
		if char >= ' ' && char != '"' && char != '\\' {
			continue
		}
		b = append(b, s[done:i]...)
		done = i + 1
		switch {
		case char == '\n':
			b = append(b, `\n`...)
		case char < ' ':
			b = append(b, '\\', 'u', '0', '0', hex[char>>4], hex[char&15])
		default:
			b = append(b, '\\', char)
		}
	}
	return append(append(b, s[done:]...), '"')
}
