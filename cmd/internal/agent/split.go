package agent

import (
	"bytes"

	"github.com/buger/jsonparser"
)

// A transcript is mostly long strings, four levels down. jsonparser walks a string byte by byte
// from its first escape, and again at each level, which takes two fifths of a whole read. So this
// file cuts the outer levels apart in one pass, from quote to quote, and jsonparser reads the pieces.

// A Splitter takes the members of an object, or the elements of an array.
type Splitter interface {
	// Enter may read the value at the start of data itself, and then returns its length.
	// Otherwise it returns 0, and Set gets the value, which has then been passed over once.
	Enter(key, data []byte) int
	Set(key, value []byte, kind jsonparser.ValueType)
}

// Split hands over the object or array at the start of data, and returns how many bytes it takes.
func Split(data []byte, into Splitter) (int, error) {
	if len(data) == 0 || (data[0] != '{' && data[0] != '[') {
		return 0, ErrDamaged
	}
	isObject := data[0] == '{'
	closing := data[0] + 2 // in ASCII each bracket closes two further on
	for i := skipSpace(data, 1); i < len(data); i = skipSpace(data, i+1) {
		if data[i] == closing {
			return i + 1, nil
		}
		var key, value []byte
		var kind jsonparser.ValueType
		if isObject {
			key, kind, i = piece(data, i)
			if kind != jsonparser.String || i == len(data) || data[i] != ':' {
				break
			}
			i = skipSpace(data, i+1)
		}
		if n := into.Enter(key, data[i:]); n > 0 {
			i = skipSpace(data, i+n)
		} else {
			value, kind, i = piece(data, i)
			if kind != jsonparser.Unknown {
				into.Set(key, value, kind)
			}
		}
		if i == len(data) || (data[i] != ',' && data[i] != closing) {
			break
		}
		if data[i] == closing {
			return i + 1, nil
		}
	}
	return 0, ErrDamaged
}

// piece returns the value at data[i] as jsonparser.Get would, and where the next token starts.
func piece(data []byte, i int) (value []byte, kind jsonparser.ValueType, next int) {
	end := -1
	switch {
	case i == len(data):
	case data[i] == '"':
		end = stringEnd(data, i)
		if end > 0 {
			value = data[i+1 : end-1]
			kind = jsonparser.String
		}
	case data[i] == '{' || data[i] == '[':
		end = blockEnd(data, i)
		kind = jsonparser.Object
		if data[i] == '[' {
			kind = jsonparser.Array
		}
		value = data[i:max(i, end)]
	default:
		var err error
		if value, kind, end, err = jsonparser.Get(data[i:]); err != nil {
			return nil, jsonparser.Unknown, len(data)
		}
		end += i
	}
	if end < 0 {
		return nil, jsonparser.Unknown, len(data)
	}
	return value, kind, skipSpace(data, end)
}

func skipSpace(data []byte, i int) int {
	for i < len(data) && data[i] <= ' ' {
		i++
	}
	return i
}

// stringEnd returns the position after the string that opens at data[i], or -1.
func stringEnd(data []byte, i int) int {
	for {
		n := bytes.IndexByte(data[i+1:], '"')
		if n < 0 {
			return -1
		}
		i += n + 1
		escapes := 0
		for data[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i + 1
		}
	}
}

// blockEnd returns the position after the object or array that opens at data[i], or -1.
func blockEnd(data []byte, i int) int {
	for depth := 0; i >= 0 && i < len(data); {
		switch data[i] {
		case '"':
			i = stringEnd(data, i)
			continue
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
		i++
	}
	return -1
}
