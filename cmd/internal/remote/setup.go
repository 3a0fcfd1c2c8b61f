package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"

	"github.com/handoff-toolkit/handoff/cmd/internal/home"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Setup is what the user asks of init.
type Setup struct {
	URL, Name string
	// Key is another machine's, if this is not the first.
	Key    string
	Manual bool
}

// Init sets sync up. Nothing is stored before the remote has answered and the key has opened what it holds.
// It sends no project yet, so that the user can still exclude one.
func Init(p *project.Project, setup Setup, o Options) (Result, error) {
	url, err := cleanURL(setup.URL)
	if err != nil {
		return Result{}, err
	}
	key, err := chooseKey(p.Home, setup.Key)
	if err != nil {
		return Result{}, err
	}
	hadDir := sys.IsDir(p.Home.SyncPath(""))
	s, err := lock(p, o)
	if err != nil {
		return Result{}, err
	}
	defer s.Close()
	host, _ := os.Hostname() // it is only a label
	s.config = home.SyncConfig{Version: 1, URL: url, Name: cleanName(cmp.Or(setup.Name, host)), Manual: setup.Manual}
	s.key = key
	s.git.url = url
	arrived, err := s.tryRemote()
	if errors.Is(err, errWrongKey) && setup.Key == "" {
		err = errors.New("another machine syncs there already. Run handoff-sync key on it, and give that to handoff-sync init --key - URL here")
	}
	if err != nil && !hadDir {
		s.Close()
		_ = os.RemoveAll(p.Home.SyncPath("")) // what stays is harmless
	}
	if err != nil {
		return Result{}, err
	}
	if err = s.saveSetup(); err == nil {
		err = s.receive(arrived)
	}
	s.note(true, true, err, nil)
	return s.result, err
}

// tryRemote checks all that the remote holds, and that we can write to it.
func (s *Sync) tryRemote() ([]arrival, error) {
	if err := cmp.Or(s.git.prepare(), s.readSent()); err != nil {
		return nil, err
	}
	tips, err := s.tips()
	if err != nil {
		return nil, err
	}
	arrived, err := s.fetch(tips, received{})
	if err != nil {
		return nil, err
	}
	// An empty pack lets the next machine try its key at once.
	err = (&outgoing{Sync: s}).send()
	if retry, failed := s.mend(err); retry && failed == nil {
		err = (&outgoing{Sync: s}).send()
	}
	return arrived, err
}

func (s *Sync) saveSetup() error {
	h := s.p.Home
	if old, err := readKey(h); err == nil && old.String() != s.key.String() {
		if err := os.Rename(h.SyncPath("key"), h.SyncPath("key.replaced."+s.p.Now.Format("20060102_150405"))); err != nil {
			return err
		}
	}
	if err := sys.Replace(h.SyncPath("key"), h.SyncPath(""), []byte(s.key.String()+"\n"), 0o600); err != nil {
		return err
	}
	return store.WriteJSON(h.SyncPath("config.json"), s.config)
}

// cleanURL makes a path absolute, since later runs start elsewhere.
func cleanURL(url string) (string, error) {
	if url == "" || strings.HasPrefix(url, "-") || url != text.Line(url) {
		return "", fmt.Errorf("%q is no repository's URL or path", text.Head(url, 80))
	}
	if sys.Exists(url) {
		return filepath.Abs(url)
	}
	return url, nil
}

func cleanName(name string) string { return cmp.Or(text.Head(text.Line(name), 64), "unnamed") }

// chooseKey takes the one that was given, else the one from before sync was switched off, else a new one.
func chooseKey(h home.Home, given string) (*age.X25519Identity, error) {
	if given != "" {
		return parseKey(given)
	}
	if key, err := readKey(h); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	return age.GenerateX25519Identity()
}

// parseKey finds the key among whatever a password manager or an editor has put around it.
func parseKey(content string) (*age.X25519Identity, error) {
	const opening = "AGE-SECRET-KEY-1"
	_, rest, _ := strings.Cut(strings.ToUpper(content), opening)
	rest, _, _ = strings.Cut(rest, "\n")
	key, err := age.ParseX25519Identity(opening + strings.Trim(rest, " \t\r\"'"))
	if err != nil {
		return nil, errors.New("that is no whole key: it is one line that starts with " + opening + ", as handoff-sync key prints it")
	}
	return key, nil
}

func readKey(h home.Home) (*age.X25519Identity, error) {
	content, _, err := sys.Read(h.SyncPath("key"), 64<<10)
	if err != nil {
		return nil, fmt.Errorf("sync's key cannot be read: %w", err)
	}
	return parseKey(content)
}

// Key returns the key, which outlasts switching sync off.
func Key(h home.Home) (string, error) {
	key, err := readKey(h)
	if errors.Is(err, fs.ErrNotExist) {
		return "", ErrOff
	}
	if err != nil {
		return "", err
	}
	return key.String(), nil
}

// Off stops syncing. The archive, the key and the remote stay as they are.
func Off(h home.Home) error { return os.RemoveAll(h.SyncPath("config.json")) }
