//go:build unix

package e2e

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// sealed is a pack as a machine with the key would write it.
func (w *world) sealed(key string, plain io.Reader) string {
	identity, err := age.ParseX25519Identity(strings.TrimSpace(key))
	w.must(err)
	var pack strings.Builder
	encrypted, err := age.Encrypt(&pack, identity.Recipient())
	w.must(err)
	compressed, err := gzip.NewWriterLevel(encrypted, gzip.BestSpeed)
	w.must(err)
	_, err = io.Copy(compressed, plain)
	w.must(errors.Join(err, compressed.Close(), encrypted.Close()))
	return pack.String()
}

// plants gives the remote a branch of one commit.
func (w *world) plants(url, branch, format, pack string) {
	script := fmt.Sprintf("commit refs/heads/%s\ncommitter - <-> 0 +0000\ndata 0\n"+
		"M 100644 inline format\ndata %d\n%s\nM 100644 inline pack\ndata %d\n%s\n", branch, len(format), format, len(pack), pack)
	w.ok(nil, script, "git", "-C", url, "fast-import", "--quiet", "--force")
}

func TestABadRemoteChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.works("a1", "our own work", "a.go")
	url := w.newRemote(t, "--manual")
	w.sync()
	const format, head = "handoff-sync 2\n", `{"machine":"abc","name":"other","number":1}` + "\n"
	const checkout = `{"checkout":{"id":"0123456789abcdef","root":"/app"},`
	const good = checkout + `"session":"theirs","lines":[{"notes":{"observed":"their work"}}]}` + "\n"
	pack := func(plain string) string { return w.sealed(w.sync("key"), strings.NewReader(plain)) }
	whole := pack(head + good)
	stranger, err := age.GenerateX25519Identity()
	w.must(err)
	before := w.archived()
	for want, bad := range map[string]string{
		"key does not open it":          w.sealed(stranger.String(), strings.NewReader(head)),
		"cut or altered":                whole[:len(whole)-9],
		"it is cut or altered":          whole[:len(whole)-30] + "tampered" + whole[len(whole)-22:],
		`"../../x" is no session's id`:  pack(head + good + checkout + `"session":"../../x"}`),
		`"../12" is no project's id`:    pack(head + good + `{"checkout":{"id":"../12"},"session":"x"}`),
		"no part of a session":          pack(head + checkout + `"session":"x","lines":[{"baseline":{}}]}`),
		"out of its place":              pack(strings.Replace(head, "1}", "2}", 1) + good),
		"larger than the limit of 64 M": pack(head + good + strings.Repeat(" ", 65<<20)),
	} {
		w.plants(url, "handoff/abc", format, bad)
		if r := w.run(nil, "", "handoff-sync", "pull"); r.code != 1 || !strings.Contains(r.stderr, want) || w.archived() != before {
			t.Errorf("%s: exit %d, %s", want, r.code, r.stderr)
		}
	}

	w.plants(url, "handoff/abc", format, whole)
	w.plants(url, "handoff/def", "handoff-sync 3\n", "unreadable")
	w.contains(w.run(nil, "", "handoff-sync").stderr, "a newer handoff")
	w.contains(w.archived(), "their work")

	w.plants(url, "main", "", "")
	w.contains(w.run(nil, "", "handoff-sync").stderr, "holds something else")

	w.sh(fmt.Sprintf("rm -rf %[1]s && git init -q --bare %[1]s", text.Shell(url)))
	w.sync()
	w.contains(w.archived(), "their work", "our own work")
	next := w.anotherMachine(t)
	for key, want := range map[string]string{stranger.String(): "key does not open it", "half a key": "no whole key"} {
		next.contains(next.run(nil, key, "handoff-sync", "init", "--key", "-", url).stderr, want)
	}
	next.contains(next.run(nil, "", "handoff-sync", "init", url).stderr, "syncs there already")
	next.lacks(next.sh(`find "$HOME" -type f`), ".claude")
	next.ok(nil, "\ufeff"+strings.ReplaceAll(w.sync("key"), "\n", "\r\n"), "handoff-sync", "init", "--key", "-", "--manual", url)
	next.contains(next.archived(), "our own work")
}

func TestAPushOutwaitsALockedBranch(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	url := w.newRemote(t, "--manual")
	w.works("a1", "our own work", "a.go")
	// The branch is locked during the first try, and free during the next.
	w.ok(nil, `#!/bin/sh
		read old new ref
		mkdir -p "$(dirname "$ref")"
		if test -e "$ref.lock"; then rm "$ref.lock"; else touch "$ref.lock"; fi`,
		"sh", "-ec", `cat >"$1"; chmod +x "$1"`, "sh", url+"/hooks/pre-receive")
	w.contains(w.sync("push"), "Sent 1 session")
}

func TestAStartOutlivesItsRemote(t *testing.T) {
	t.Parallel()
	for want, handler := range map[string]http.HandlerFunc{
		"wants a password": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		},
		"what was here already": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		w := newWorld(t)
		w.works("a1", "our own work", "a.go")
		url := w.newRemote(t)
		server := httptest.NewServer(handler)
		config := filepath.Join(w.home, ".claude", "handoff", "sync", "config.json")
		w.write(config, strings.Replace(w.read(config), url, server.URL, 1))
		w.write("ask", "#!/bin/sh\ntouch \"$HOME/asked\"\n")
		w.must(os.Chmod(w.path("ask"), 0o700))
		briefing, line := w.hook("SessionStart", "b1", "GIT_ASKPASS="+w.path("ask"), "SSH_ASKPASS="+w.path("ask"))
		w.contains(briefing, "our own work")
		w.contains(line, want)
		w.lacks(w.sh(`ls "$HOME"`), "asked")
		server.CloseClientConnections()
		w.settles()
		server.Close()
	}
}

func TestTheWireSampleOpens(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	sample := source("cmd", "internal", "e2e", "testdata", "sync-v1")
	url := filepath.Join(t.TempDir(), "remote.git")
	w.ok(nil, "", "git", "clone", "-q", "--mirror", filepath.Join(sample, "remote.bundle"), url)
	w.ok(nil, w.read(filepath.Join(sample, "throwaway_key")), "handoff-sync", "init", "--manual", "--key", "-", url)
	w.contains(w.ok(nil, "", "handoff-search", "--all-projects", "fetcher"), "retry")
	w.contains(w.archived(), "Finish the lexer.")
	w.contains(w.readAll(w.home+"/.claude/handoff/tombstones/sample-two*"), `"forgotten"`)
	w.contains(w.readAll(w.home+"/.claude/handoff/archive/*/machines/*"), "Never touch the schema.")
}
