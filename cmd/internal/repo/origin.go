package repo

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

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

// Origin asks git. What git cannot say in time stays empty.
func (c Checkout) Origin(ctx context.Context) Origin {
	o := Origin{Shallow: c.InGit() && sys.Exists(filepath.Join(c.CommonDir, "shallow"))}
	remotes, _ := c.git(ctx, "config", "--get-regexp", `^remote\..*\.url$`) // it fails if there is none
	for line := range strings.Lines(remotes) {
		key, url, _ := strings.Cut(strings.TrimSpace(line), " ")
		if o.Remote == "" || key == "remote.origin.url" {
			o.Remote = bareURL(url)
		}
	}
	if !o.Shallow {
		roots, _ := c.git(ctx, "rev-list", "--max-parents=0", "--first-parent", "HEAD") // it fails before the first commit
		o.RootCommits = strings.Fields(roots)
	}
	return o
}

// bareURL gives the same for every way of reaching one repository.
func bareURL(url string) string {
	_, rest, hasScheme := strings.Cut(url, "://")
	if !hasScheme {
		rest = url
	}
	host, path, _ := strings.Cut(rest, "/")
	host = host[strings.LastIndexByte(host, '@')+1:]
	host, afterColon, hasColon := strings.Cut(host, ":")
	if hasColon && !hasScheme { // git@host:owner/name; with a scheme, that is a port
		path = strings.TrimSuffix(afterColon+"/"+path, "/")
	}
	return strings.ToLower(host) + "/" + strings.TrimSuffix(strings.Trim(path, "/"), ".git")
}

// Same reports whether two clones are of one project. A fork has another remote, and so is another.
func (o Origin) Same(other Origin) bool {
	sameRemote := o.Remote != "" && o.Remote == other.Remote
	if o.Shallow || other.Shallow {
		return sameRemote
	}
	sameRoot := slices.ContainsFunc(o.RootCommits, func(hash string) bool { return slices.Contains(other.RootCommits, hash) })
	noOtherRemote := sameRemote || o.Remote == "" || other.Remote == ""
	return sameRoot && noOtherRemote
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
