package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	installd "github.com/handoff-toolkit/handoff/install.d"
)

const byteOrderMark = "\ufeff"

// jsonText is a JSON object that is edited by splicing, so every byte outside an edit stays.
// Removing what was appended gives back the text from before. An edit invalidates every node.
type jsonText struct {
	bom, body string
	root      hujson.Value
}

// node is a value in a jsonText. The zero node is a value that is absent.
type node struct {
	*hujson.Value
	parent *node
	name   *hujson.Value // in an object
	index  int
}

func parseJSON(content string) (*jsonText, error) {
	body := sys.Decode(content)
	t := &jsonText{body: body}
	if strings.HasPrefix(content, byteOrderMark) { // UTF-16 becomes plain UTF-8, which every agent reads
		t.bom = byteOrderMark
	}
	if strings.TrimSpace(body) == "" {
		t.body = "{}\n"
	}
	if strings.Contains(body, "\x00") {
		return nil, errors.New("it holds NUL bytes, so it is binary, or UTF-16 with no byte order mark; save it as UTF-8")
	}
	// hujson allows comments and trailing commas, and the client does not.
	var syntax *json.SyntaxError
	if err := json.Unmarshal([]byte(t.body), new(json.RawMessage)); errors.As(err, &syntax) {
		before := t.body[:max(0, syntax.Offset-1)]
		line := before[strings.LastIndexByte(before, '\n')+1:]
		return nil, fmt.Errorf("it is not valid JSON at line %d, column %d: %w (is there a comment, or a trailing comma?)",
			strings.Count(before, "\n")+1, utf8.RuneCountInString(line)+1, err)
	}
	var err error
	if t.root, err = hujson.Parse([]byte(t.body)); err == nil && !t.get().is('{') {
		err = errors.New("it is not a JSON object")
	}
	return t, err
}

func (t *jsonText) String() string { return t.bom + t.body }

func (t *jsonText) get(keys ...string) node { return node{Value: &t.root}.get(keys...) }

func (n node) get(keys ...string) node {
	for _, key := range keys {
		n = n.member(key)
	}
	return n
}

// member takes the last of duplicate keys, as the client does.
func (n node) member(key string) node {
	if !n.is('{') {
		return node{}
	}
	object, _ := n.Value.Value.(*hujson.Object)
	for i := len(object.Members) - 1; i >= 0; i-- {
		member := &object.Members[i]
		// Only a name with an escape need be decoded.
		name, _ := member.Name.Value.(hujson.Literal)
		escaped := bytes.Contains(name, []byte(`\`))
		if string(name[1:len(name)-1]) == key || (escaped && name.String() == key) {
			return node{&member.Value, &n, &member.Name, i}
		}
	}
	return node{}
}

func (n node) exists() bool { return n.Value != nil }

func (n node) is(kind hujson.Kind) bool { return n.exists() && n.Value.Value.Kind() == kind }

func (n node) key() string { return node{Value: n.name}.text() }

// text returns a string's content, and nothing for any other value.
func (n node) text() string {
	if !n.is('"') {
		return ""
	}
	literal, _ := n.Value.Value.(hujson.Literal)
	return literal.String()
}

func (n node) children() (nodes []node) {
	if !n.exists() {
		return nil
	}
	switch value := n.Value.Value.(type) {
	case *hujson.Object:
		for i := range value.Members {
			nodes = append(nodes, node{&value.Members[i].Value, &n, &value.Members[i].Name, i})
		}
	case *hujson.Array:
		for i := range value.Elements {
			nodes = append(nodes, node{&value.Elements[i], &n, nil, i})
		}
	}
	return nodes
}

// first is where an entry begins: at its name, if it has one.
func (n node) first() *hujson.Value {
	if n.name != nil {
		return n.name
	}
	return n.Value
}

func (t *jsonText) raw(n node) string { return t.body[n.StartOffset:n.EndOffset] }

func (t *jsonText) splice(from, to int, replacement string) {
	t.body = t.body[:from] + replacement + t.body[to:]
	var err error
	if t.root, err = hujson.Parse([]byte(t.body)); err != nil {
		panic(err) // nothing has been written yet
	}
}

func (t *jsonText) replace(n node, raw string) { t.splice(n.StartOffset, n.EndOffset, raw) }

func (t *jsonText) remove(n node) {
	switch siblings := n.parent.children(); {
	case n.index > 0:
		t.splice(siblings[n.index-1].EndOffset, n.EndOffset, "")
	case len(siblings) > 1:
		t.splice(n.first().StartOffset, siblings[1].first().StartOffset, "")
	default:
		t.splice(n.parent.StartOffset+1, n.parent.EndOffset-1, "")
	}
}

// add appends a value to an array, or under key to an object, laid out like its neighbours.
func (t *jsonText) add(container node, key, value string) {
	newline, unit := t.layout()
	from := container.StartOffset + 1
	to := container.EndOffset - 1
	var before, comma, after string
	if siblings := container.children(); len(siblings) > 0 {
		last := siblings[len(siblings)-1]
		from = last.EndOffset
		to = last.EndOffset
		comma = ","
		before = string(last.first().BeforeExtra)
		if i := strings.LastIndexByte(before, '\n'); i >= 0 {
			before = newline + before[i+1:]
		}
	} else if newline != "" {
		line := t.body[strings.LastIndexByte(t.body[:from], '\n')+1:]
		after = newline + line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		before = after + unit
	}
	var b bytes.Buffer
	colon := ":"
	_ = json.Compact(&b, []byte(value)) // value is JSON
	if _, indent, multiline := strings.Cut(before, "\n"); multiline {
		compact := b.String()
		b.Reset()
		_ = json.Indent(&b, []byte(compact), indent, unit) // likewise
		colon = ": "
	}
	value = strings.ReplaceAll(b.String(), "\n", newline)
	if container.is('{') {
		value = installd.JSON(key) + colon + value
	}
	t.splice(from, to, comma+before+value+after)
}

// layout returns the text's line end and one step of its indentation; nothing if it is on one line.
func (t *jsonText) layout() (newline, unit string) {
	members := t.get().children()
	if len(members) > 0 && !strings.Contains(t.raw(t.get()), "\n") {
		return "", ""
	}
	newline = "\n"
	unit = "  "
	if strings.Contains(t.body, "\r\n") {
		newline = "\r\n"
	}
	if len(members) > 0 {
		if before := string(members[0].name.BeforeExtra); strings.Contains(before, "\n") {
			unit = before[strings.LastIndexByte(before, '\n')+1:]
		}
	}
	return newline, unit
}
