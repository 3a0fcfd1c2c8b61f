package install

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The names of the two plugins, from whichever marketplace.
const (
	ourPlugin  = "handoff"
	bashPlugin = "claude-code-handoff"
)

// clientVersion asks the claude on PATH once.
func clientVersion() func() string {
	return sync.OnceValue(func() string { return versionOf("claude") })
}

// versionOf is empty if the program is not on PATH.
func versionOf(program string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.WaitDelay = time.Second
	out, _ := cmd.Output() // no output, no version
	return string(regexp.MustCompile(`\d+\.\d+\.\d+`).Find(out))
}

// older reports whether both versions are known and a comes before b.
func older(a, b string) bool {
	numbers := func(version string) (parts []int) {
		for part := range strings.SplitSeq(version, ".") {
			n, _ := strconv.Atoi(part) // the pattern allows only digits
			parts = append(parts, n)
		}
		return parts
	}
	return a != "" && b != "" && slices.Compare(numbers(a), numbers(b)) < 0
}

// installedPlugin is a plugin that the client would run.
type installedPlugin struct{ id, root string }

// plugin finds a plugin by name in the client's lists or, where those are missing, in its cache.
func (in *Installer) plugin(name string) *installedPlugin {
	roots := map[string]string{}
	var ids []string
	listing, err := os.ReadFile(filepath.Join(in.dir, "plugins", "installed_plugins.json"))
	if listed, parseErr := parseJSON(string(listing)); err == nil && parseErr == nil {
		for _, entry := range listed.get("plugins").children() {
			ids = append(ids, entry.key())
			for _, installation := range append(entry.children(), entry) {
				if root := installation.get("installPath").text(); root != "" {
					roots[entry.key()] = root
				}
			}
		}
	} else {
		markets, _ := os.ReadDir(filepath.Join(in.dir, "plugins", "cache")) // none, if it cannot be read
		for _, market := range markets {
			if _, err := os.Stat(filepath.Join(in.dir, "plugins", "cache", market.Name(), name)); err == nil {
				ids = append(ids, name+"@"+market.Name())
			}
		}
	}
	enabled := in.settings.peek(in.settings.users).get("enabledPlugins")
	for _, entry := range enabled.children() {
		ids = append(ids, entry.key())
	}
	for _, id := range ids {
		if strings.HasPrefix(id, name+"@") && !enabled.get(id).is('f') {
			return &installedPlugin{id, roots[id]}
		}
	}
	return nil
}
