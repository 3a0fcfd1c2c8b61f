package digest

import (
	"path"
	"strings"
)

// slashed writes a Windows path with forward slashes.
func slashed(p string) string {
	if len(p) > 2 && p[1] == ':' && p[2] == '\\' {
		return strings.ReplaceAll(p, `\`, "/")
	}
	return p
}

func absolute(dir, file string) string {
	dir = slashed(dir)
	file = slashed(file)
	onDrive := len(file) > 1 && file[1] == ':'
	rooted := path.IsAbs(file) || onDrive || strings.HasPrefix(file, dir+"/")
	if dir == "" || rooted {
		return path.Clean(file)
	}
	return path.Join(dir, file)
}

func within(root, p string) bool { return strings.HasPrefix(p+"/", root+"/") }
