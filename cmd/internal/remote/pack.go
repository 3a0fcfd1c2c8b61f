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

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/migrate"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Each commit of a branch holds two files: the format's name, and one pack of what was new.
// A pack is JSON Lines, compressed with gzip and then encrypted with age: a header, and then entries.
const (
	formatFile = "format"
	packFile   = "pack"
	formatName = "handoff-sync "
	version    = 2
	format     = formatName + "2\n"
)

const (
	// packBytes is the size at which a pack is closed, and maxPack the most that one may unpack to.
	packBytes = 3 << 20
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
	// Format is the version that it was read in.
	Format int `json:"format,omitempty"`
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
func (s *Sync) readPack(from *files, commit string) (h header, all []archive.News, err error) {
	name, err := from.read(commit, formatFile, 1<<10)
	if err != nil {
		return h, nil, err
	}
	found, _ := strconv.Atoi(text.Between(string(name), formatName, "\n")) // 0 if it is none of ours
	if found > version {
		return h, nil, errNewer
	} else if found < 1 {
		return h, nil, errors.New("its format is not ours")
	}
	pack, err := from.read(commit, packFile, maxPack)
	if err == nil {
		pack, err = unseal(s.key, pack)
	}
	if err != nil {
		return h, nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(pack))
	for err = decoder.Decode(&h); err == nil && decoder.More(); {
		var raw json.RawMessage
		var news archive.News
		switch err = decoder.Decode(&raw); {
		case err != nil:
		case found < version:
			news, err = migrate.News(raw, h.Machine, h.Time, s.p.Agents)
		default:
			err = json.Unmarshal(raw, &news)
		}
		if err == nil {
			err = news.Check()
		}
		all = append(all, news)
	}
	h.Format = found
	return h, all, err
}
