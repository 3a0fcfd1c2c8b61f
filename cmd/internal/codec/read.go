package codec

import (
	"bytes"
	"errors"
	"reflect"
	"time"

	"github.com/buger/jsonparser"
)

var errNotJSON = errors.New("it is not the JSON that we wrote")

// Parse fills what into points to from one object.
func Parse(line []byte, into any) error {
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
		for range fields {
			field := &fields[next%len(fields)]
			next++
			if field.name == string(key) {
				return parseJSON(value, kind, v.FieldByIndex(field.index))
			}
		}
		return nil
	})
}
