package codec

import (
	"errors"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/buger/jsonparser"
)

var errNotJSON = errors.New("it is not the JSON that we wrote")

// Parse fills what into points to from one object.
func Parse(line []byte, into any) error { return ParseString(string(line), into) }

// ParseString is Parse without a copy: the strings that it fills in are parts of line.
func ParseString(line string, into any) error {
	p := parser{rest: line}
	// A power cut leaves zeros, and a lost line feed joins two lines.
	mayBeObject := p.next() == '{' && strings.IndexByte(line, 0) < 0
	if !mayBeObject || !p.value(reflect.ValueOf(into).Elem()) || p.next() != 0 {
		return errNotJSON
	}
	return nil
}

// parser passes over its text once, where jsonparser would at each level. Its methods report whether they succeeded.
type parser struct{ rest string }

// next skips any space, and returns the byte after that, or 0 at the end.
func (p *parser) next() byte {
	for ; p.rest != ""; p.rest = p.rest[1:] {
		if p.rest[0] > ' ' {
			return p.rest[0]
		}
	}
	return 0
}

func (p *parser) take(token string) (found bool) {
	p.next()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *parser) value(v reflect.Value) bool {
	if p.next() == 'n' {
		return p.take("null")
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return p.value(v.Elem())
	case reflect.Bool:
		v.SetBool(p.take("true"))
		return v.Bool() || p.take("false")
	case reflect.Int, reflect.Int64:
		digits := p.rest[:len(p.rest)-len(strings.TrimLeft(p.rest, "-0123456789"))]
		n, err := strconv.ParseInt(digits, 10, 64)
		p.rest = p.rest[len(digits):]
		v.SetInt(n)
		return err == nil
	case reflect.String:
		s, ok := p.string()
		v.SetString(s)
		return ok
	case reflect.Slice:
		return p.list("[", "]", func() bool {
			v.Grow(1)
			v.SetLen(v.Len() + 1)
			return p.value(v.Index(v.Len() - 1))
		})
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		return p.object(func(key string) bool {
			element := reflect.New(v.Type().Elem()).Elem()
			ok := p.value(element)
			v.SetMapIndex(reflect.ValueOf(key), element)
			return ok
		})
	case reflect.Struct:
		return p.structure(v)
	default:
		return false
	}
}

func (p *parser) string() (s string, ok bool) {
	if !p.take(`"`) {
		return "", false
	}
	for end := 0; ; end++ {
		n := strings.IndexByte(p.rest[end:], '"')
		if n < 0 {
			return "", false
		}
		end += n
		s = p.rest[:end]
		if escapes := len(s) - len(strings.TrimRight(s, `\`)); escapes%2 == 0 {
			p.rest = p.rest[end+1:]
			break
		}
	}
	if !strings.Contains(s, `\`) {
		return s, true
	}
	s, err := jsonparser.ParseString(readOnly(s))
	return s, err == nil
}

// readOnly lends a string's bytes to a function that changes none.
func readOnly(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func (p *parser) list(opening, closing string, item func() bool) bool {
	if !p.take(opening) {
		return false
	}
	for first := true; !p.take(closing); first = false {
		if (!first && !p.take(",")) || !item() {
			return false
		}
	}
	return true
}

func (p *parser) object(member func(key string) bool) bool {
	return p.list("{", "}", func() bool {
		key, ok := p.string()
		return ok && p.take(":") && member(key)
	})
}

func (p *parser) structure(v reflect.Value) bool {
	if v.Type() == reflect.TypeFor[time.Time]() {
		t, _ := reflect.TypeAssert[*time.Time](v.Addr())
		s, ok := p.string()
		return ok && t.UnmarshalText(readOnly(s)) == nil
	}
	fields := tagsOf(v.Type())
	next := 0 // fields come in the order in which they were written
	return p.object(func(key string) bool {
		for range fields {
			field := &fields[next%len(fields)]
			next++
			if field.name == key {
				return p.value(field.in(v))
			}
		}
		_, _, end, err := jsonparser.Get(readOnly(p.rest)) // one that we do not know
		p.rest = p.rest[max(0, end):]
		return err == nil
	})
}
