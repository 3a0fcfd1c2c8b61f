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
	"time"
	"unicode/utf8"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Append adds the line for what from points to.
func Append(b []byte, from any) []byte { return append(appendJSON(b, reflect.ValueOf(from)), '\n') }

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
		if field := v.FieldByIndex(tag.index); !tag.omitIfEmpty || !isEmpty(field) {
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

type tag struct {
	name        string
	omitIfEmpty bool
	index       []int
}

var tags sync.Map // of []tag, by reflect.Type

func tagsOf(t reflect.Type) []tag {
	if known, ok := tags.Load(t); ok {
		list, _ := known.([]tag)
		return list
	}
	list := make([]tag, 0, t.NumField())
	for field := range t.Fields() {
		name, _, omitIfEmpty := strings.Cut(text.Between(string(field.Tag), `json:"`, `"`), ",")
		if field.Anonymous {
			for _, inner := range tagsOf(field.Type) {
				inner.index = slices.Concat(field.Index, inner.index)
				list = append(list, inner)
			}
		} else if name != "-" && name != "" {
			list = append(list, tag{name, omitIfEmpty, field.Index})
		}
	}
	tags.Store(t, list)
	return list
}

func closeWith(b []byte, bracket byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, bracket)
}

func appendString(b []byte, s string) []byte {
	const hex = "0123456789abcdef"
	b = append(b, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r == '\n':
			b = append(b, `\n`...)
		case r < ' ':
			b = append(b, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return append(b, '"')
}
