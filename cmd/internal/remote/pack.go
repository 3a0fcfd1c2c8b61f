package remote

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"filippo.io/age"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/store/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// Each commit of a branch holds two files: the format's name, and one pack of what was new.
// A pack is JSON Lines, compressed with gzip and then encrypted with age: a header, and then entries.
const (
	formatFile = "format"
	packFile   = "pack"
	formatName = "handoff-sync "
	format     = formatName + "1\n"
)

const (
	// packBytes is the size at which a pack is closed, and maxPack the most that one may unpack to.
	packBytes = 4 << 20
	maxPack   = 64 << 20
)

var (
	errWrongKey = errors.New("this machine's key does not open it; every machine needs the same one, which handoff-sync key prints")
	errNewer    = errors.New("a newer handoff wrote it")
)

// header ties a pack to its place, so that the remote cannot move or drop one unnoticed.
type header struct {
	Machine string    `json:"machine"`
	Name    string    `json:"name"`
	Number  int       `json:"number"` // from 1, in its branch
	Time    time.Time `json:"time"`
}

// entry is news of one project: its rules, a session's tombstone, or the next lines of a session.
type entry struct {
	Project string         `json:"project"`
	Info    archive.Info   `json:"info"`
	Rules   *archive.Rules `json:"rules,omitempty"`

	Session   string `json:"session,omitempty"`
	Forgotten bool   `json:"forgotten,omitempty"`

	Head archive.Head `json:"head,omitzero"`
	// After counts the session's lines before these.
	After   int               `json:"after,omitempty"`
	Lines   []json.RawMessage `json:"lines,omitempty"`
	Summary *archive.Summary  `json:"summary,omitempty"`
}

// check refuses what would lead outside the archive, or pass for one of its own marks.
func (e *entry) check() error {
	if !text.IsHex(e.Project) || len(e.Project) > 64 {
		return fmt.Errorf("%.80q is no project's id, and could lead outside the archive", e.Project)
	}
	if e.Rules == nil && (!agent.ValidID(e.Session) || e.Session == archive.NoSession) {
		return fmt.Errorf("%.80q is no session's id, and could lead outside the archive", e.Session)
	}
	for _, line := range e.Lines {
		if line[0] != '{' || transcript.Field(line, "v") != "" {
			return errors.New("it holds a line that is no part of a session")
		}
	}
	return nil
}

func seal(key *age.X25519Identity, h header, entries []byte) ([]byte, error) {
	var pack bytes.Buffer
	encrypted, err := age.Encrypt(&pack, key.Recipient())
	if err != nil {
		return nil, err
	}
	compressed := gzip.NewWriter(encrypted)
	err = text.WriteJSON(compressed, h)
	_, writeErr := compressed.Write(entries)
	err = errors.Join(err, writeErr, compressed.Close(), encrypted.Close())
	return pack.Bytes(), err
}

func unseal(key *age.X25519Identity, pack []byte) ([]byte, error) {
	decrypted, err := age.Decrypt(bytes.NewReader(pack), key)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, errWrongKey
	}
	var plain []byte
	var unpacked io.Reader
	if err == nil {
		unpacked, err = gzip.NewReader(decrypted)
	}
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(unpacked, maxPack+1))
	}
	if err != nil {
		return nil, fmt.Errorf("it is cut or altered (%w)", err)
	}
	if len(plain) > maxPack {
		return nil, sys.TooLarge("what it unpacks to", maxPack)
	}
	return plain, nil
}

// readPack returns the pack of a commit, checked.
func readPack(from *files, key *age.X25519Identity, commit string) (h header, entries []entry, err error) {
	name, err := from.read(commit, formatFile, 1<<10)
	if err != nil {
		return h, nil, err
	}
	if version, _ := strconv.Atoi(text.Between(string(name), formatName, "\n")); version > 1 {
		return h, nil, errNewer
	} else if version != 1 {
		return h, nil, errors.New("its format is not ours")
	}
	pack, err := from.read(commit, packFile, maxPack)
	if err == nil {
		pack, err = unseal(key, pack)
	}
	if err != nil {
		return h, nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(pack))
	for err = decoder.Decode(&h); err == nil && decoder.More(); {
		var e entry
		if err = decoder.Decode(&e); err == nil {
			err = e.check()
		}
		entries = append(entries, e)
	}
	return h, entries, err
}
