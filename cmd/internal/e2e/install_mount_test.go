//go:build unix

package e2e

import (
	"path/filepath"
	"testing"
)

// In a dev container, settings.json is often a mount of its own, which cannot be replaced.
func TestInstallIntoAMountedFile(t *testing.T) {
	t.Parallel()
	if !inNamespace(t) {
		return
	}
	w := newWorld(t)
	settings := filepath.Join(w.home, ".claude", "settings.json")
	w.write(settings, "")
	w.write("outside.json", "{}\n")
	w.ok(nil, "", "mount", "--bind", "outside.json", settings)
	defer w.ok(nil, "", "umount", settings)
	w.ok(nil, "", "handoff-install")
	w.contains(w.read("outside.json"), "handoff-load")
}
