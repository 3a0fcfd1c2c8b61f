package sys

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns a file that starts with a byte order mark, as Windows saves them, into plain UTF-8. Any other stays as it is.
func Decode(content string) string {
	decoded, _, _ := transform.String(unicode.BOMOverride(transform.Nop), content) // it replaces what it cannot read
	return decoded
}
