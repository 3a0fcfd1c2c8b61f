package migrate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	installd "github.com/handoff-toolkit/handoff/install.d"
)

// oldEntry is news of one project, in version 1 of a sync pack.
type oldEntry struct {
	Project   string         `json:"project"`
	Info      oldProject     `json:"info"`
	Rules     *archive.Rules `json:"rules"`
	Session   string         `json:"session"`
	Forgotten bool           `json:"forgotten"`
	Head      oldHead        `json:"head"`
	Lines     []oldLine      `json:"lines"`
	Summary   *oldSummary    `json:"summary"`
}

// News converts an entry of an old pack, which a machine wrote at a time.
func News(raw []byte, machine string, at time.Time, agents agent.All) (archive.News, error) {
	var e oldEntry
	if err := json.Unmarshal(raw, &e); err != nil {
		return archive.News{}, err
	}
	if e.Forgotten {
		t := &policy.Tombstone{Session: e.Session, Forgotten: at}
		if agent.ValidID(e.Session) {
			learn(t, agents)
		}
		return archive.News{Tombstone: t}, nil
	}
	checkout := otherMachinesCheckout(machine, cmp.Or(e.Head.Root, e.Info.Name), e.Info.Origin)
	lines := convertSession(e.Lines, e.Head, e.Summary, agent.Position{})
	return archive.News{Checkout: &checkout, Rules: e.Rules, Session: e.Session, Lines: lines}, nil
}

// Sent converts the record of what this machine's branch holds. Everything goes again, in the new format.
func Sent(content []byte) []byte {
	var old struct {
		Version   int    `json:"v"`
		Machine   string `json:"machine"`
		Key       string `json:"key"`
		Tip       string `json:"tip"`
		Packs     int    `json:"packs"`
		Rewritten bool   `json:"rewritten"`
		Sessions  map[string]struct {
			Lines int `json:"lines"`
		} `json:"sessions"`
	}
	if json.Unmarshal(content, &old) != nil || old.Version != 1 {
		return content
	}
	var gone []string
	for key, progress := range old.Sessions {
		if progress.Lines > 0 {
			gone = append(gone, installd.JSON(path.Base(key))+`:{"gone":true}`)
		}
	}
	return fmt.Appendf(nil, `{"v":2,"machine":%q,"key":%q,"tip":%q,"packs":%d,"holds_forgotten":%t,"hashes":{},"sessions":{%s}}`,
		old.Machine, old.Key, old.Tip, old.Packs, old.Rewritten, strings.Join(gone, ","))
}
