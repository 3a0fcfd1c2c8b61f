package journal

import (
	"bytes"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// encoding/json studies a type before it first uses it. For the journal's types that takes a
// seventh of a per-turn hook, which uses each once. These functions follow the same tags and
// give the same JSON with no preparation. Every field must have a tag with a name.

func appendLine(b []byte, from any) []byte { return append(appendJSON(b, reflect.ValueOf(from)), '\n') }

func parseLine(line []byte, into any) error {
	value, kind, end, err := jsonparser.Get(line)
	if err != nil || kind != jsonparser.Object {
		return errNotJSON
	}
	// A power cut leaves zeros, and a lost line feed joins two lines.
	if bytes.IndexByte(line, 0) >= 0 || len(bytes.TrimSpace(line[end:])) > 0 {
		return errNotJSON
	}
	return parseJSON(value, kind, reflect.ValueOf(into).Elem())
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
		for key, value := range v.Seq2() {
			b = append(appendJSON(append(appendString(b, key.String()), ':'), value), ',')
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
	for i, tag := range tagsOf(v.Type()) {
		if field := v.Field(i); !tag.omitIfEmpty || !isEmpty(field) {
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
}

var tags sync.Map // of []tag, by reflect.Type

func tagsOf(t reflect.Type) []tag {
	if known, ok := tags.Load(t); ok {
		list, _ := known.([]tag)
		return list
	}
	list := make([]tag, t.NumField())
	for i := range list {
		list[i].name, _, list[i].omitIfEmpty = strings.Cut(text.Between(string(t.Field(i).Tag), `json:"`, `"`), ",")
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

var errNotJSON = errors.New("it is not the JSON that we wrote")

// parseJSON fills v from a value that jsonparser found.
func parseJSON(data []byte, kind jsonparser.ValueType, v reflect.Value) (err error) {
	switch target := v.Kind(); {
	case kind == jsonparser.Null:
	case target == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return parseJSON(data, kind, v.Elem())
	case kind == jsonparser.Boolean && target == reflect.Bool:
		v.SetBool(data[0] == 't')
	case kind == jsonparser.Number && v.CanInt():
		n, err := jsonparser.ParseInt(data)
		v.SetInt(n)
		return err
	case kind == jsonparser.String && target == reflect.String:
		s, err := jsonparser.ParseString(data)
		v.SetString(s)
		return err
	case kind == jsonparser.String && v.Type() == reflect.TypeFor[time.Time]():
		t, _ := reflect.TypeAssert[*time.Time](v.Addr())
		return t.UnmarshalText(data)
	case kind == jsonparser.Array && target == reflect.Slice:
		_, damage := jsonparser.ArrayEach(data, func(item []byte, kind jsonparser.ValueType, _ int, _ error) {
			v.Grow(1)
			v.SetLen(v.Len() + 1)
			err = errors.Join(err, parseJSON(item, kind, v.Index(v.Len()-1)))
		})
		return errors.Join(err, damage)
	case kind == jsonparser.Object && target == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		return jsonparser.ObjectEach(data, func(key, value []byte, kind jsonparser.ValueType, _ int) error {
			element := reflect.New(v.Type().Elem()).Elem()
			err := parseJSON(value, kind, element)
			v.SetMapIndex(reflect.ValueOf(string(key)), element)
			return err
		})
	case kind == jsonparser.Object && target == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]():
		return parseStruct(data, v)
	default:
		return errNotJSON
	}
	return nil
}

func parseStruct(data []byte, v reflect.Value) error {
	fields := tagsOf(v.Type())
	next := 0 // fields come in the order in which they were written
	return jsonparser.ObjectEach(data, func(key, value []byte, kind jsonparser.ValueType, _ int) error {
		for range v.NumField() {
			i := next % v.NumField()
			next++
			if fields[i].name == string(key) {
				return parseJSON(value, kind, v.Field(i))
			}
		}
		return nil
	})
}
