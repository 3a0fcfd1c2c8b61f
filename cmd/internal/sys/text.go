package sys

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns a file that starts with a byte order mark, as Windows saves them, into plain UTF-8. Any other stays as it is.
func Decode(content string) string {
	decoded, _, _ := transform.String(unicode.BOMOverride(transform.Nop), content) // it replaces what it cannot read
	return decoded
}

// Text decodes a file that a person saved, and tells them if some of it cannot be read.
func Text(report Reporter, name, content string) string {
	content = Decode(content)
	if !utf8.ValidString(content) && !strings.Contains(content, "\x00") {
		report.TellOnce(name + " is not in UTF-8 or UTF-16, so some characters read as \ufffd; save it as UTF-8")
	}
	return strings.ToValidUTF8(content, "\ufffd")
}
