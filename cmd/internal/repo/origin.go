package repo

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
	"github.com/handoff-toolkit/handoff/pkg/text"
)

// Origin is what two clones of one repository have in common.
type Origin struct {
	RootCommits []string `json:"root_commits,omitempty"`
	// Remote is a URL without its scheme or credentials.
	Remote  string `json:"remote,omitempty"`
	Shallow bool   `json:"shallow,omitempty"`
}

// Origin asks git, and fails if that gives no answer.
func (c Checkout) Origin(ctx context.Context) (o Origin, err error) {
	remotes, err := c.git(ctx, "remote", "-v") // unlike the settings, this has insteadOf applied
	if err != nil {
		return o, err
	}
	for line := range strings.Lines(remotes) {
		name, url, _ := strings.Cut(strings.TrimSpace(line), "\t")
		url, _, fetches := strings.Cut(url, " (fetch)")
		if fetches && (o.Remote == "" || name == "origin") {
			o.Remote = bareURL(c.Main, url)
		}
	}
	o.Shallow = sys.Exists(filepath.Join(c.CommonDir, "shallow"))
	if o.Shallow {
		return o, nil
	}
	const most = 16
	listed, err := c.git(ctx, "rev-list", "--max-parents=0", "--exclude=refs/stash", "--exclude=refs/notes/*", "--all")
	roots := strings.Fields(listed)
	o.RootCommits = roots[max(0, len(roots)-most):]
	o.Shallow = err != nil // a history too long to walk counts as one that is not all here
	return o, nil
}

// OriginStamp changes whenever a checkout that had this origin may have another.
func (c Checkout) OriginStamp(known Origin) string {
	if !c.InGit() {
		return ""
	}
	names := []string{"config", "shallow"}
	firstCommit := ""
	if len(known.RootCommits) == 0 && !known.Shallow {
		names = append(names, "index", "packed-refs", "reftable/tables.list")
		firstCommit = c.LooseHead()
	}
	stamp := firstCommit
	for _, name := range names {
		stamp += " " + sys.Stamp(filepath.Join(c.CommonDir, name))
	}
	return text.Hash(stamp)
}

// Born returns about when the repository was made, or the zero time.
func (c Checkout) Born() time.Time {
	if !c.InGit() {
		return time.Time{}
	}
	return cmp.Or(sys.Modified(filepath.Join(c.CommonDir, "description")), sys.Modified(filepath.Join(c.CommonDir, "config")))
}

// bareURL gives the same for every way of reaching one repository: a host and a path, or a path on
// this machine, which may lead from root.
func bareURL(root, url string) string {
	url = strings.TrimPrefix(url, "file://")
	_, rest, hasScheme := strings.Cut(url, "://")
	if !hasScheme {
		rest = url
	}
	host, path, _ := strings.Cut(rest, "/")
	host = host[strings.LastIndexByte(host, '@')+1:]
	host, afterColon, hasColon := strings.Cut(host, ":")
	switch {
	case filepath.IsAbs(url):
		return PathURL(Resolve(url))
	case hasScheme:
	case hasColon: // git@host:owner/name; with a scheme, that is a port
		path = afterColon + "/" + path
	default:
		return PathURL(Resolve(filepath.Join(root, url)))
	}
	return strings.ToLower(host) + PathURL(path)
}

// PathURL spells a repository's path as the Remote of its clones does.
func PathURL(path string) string {
	path = strings.Trim(filepath.ToSlash(path), "/")
	return "/" + strings.TrimSuffix(strings.TrimSuffix(path, ".git"), "/")
}

// RemotePath returns the remote without its host.
func (o Origin) RemotePath() string {
	if i := strings.IndexByte(o.Remote, '/'); i >= 0 {
		return o.Remote[i:]
	}
	return ""
}

// SharesRoot reports whether two histories begin with the same commit.
func (o Origin) SharesRoot(other Origin) bool {
	return slices.ContainsFunc(o.RootCommits, func(hash string) bool { return slices.Contains(other.RootCommits, hash) })
}

// LooseHead returns HEAD's hash if git's files show it plainly, and otherwise nothing.
func (c Checkout) LooseHead() string {
	head, _, _ := sys.Read(filepath.Join(c.GitDir, "HEAD"), 4<<10)
	if ref, ok := strings.CutPrefix(strings.TrimSpace(head), "ref: "); ok && filepath.IsLocal(ref) {
		head, _, _ = sys.Read(filepath.Join(c.CommonDir, ref), 4<<10)
	}
	return strings.TrimSpace(head)
}

// LooseBranch returns the branch that is checked out if git's files show it plainly, and otherwise nothing.
func (c Checkout) LooseBranch() string {
	head, _, _ := sys.Read(filepath.Join(c.GitDir, "HEAD"), 4<<10)
	if branch := text.Between(head, "ref: refs/heads/", "\n"); c.InGit() && branch != ".invalid" { // a reftable's stand-in
		return branch
	}
	return ""
}
