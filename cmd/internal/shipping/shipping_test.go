package shipping

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/handoff-toolkit/handoff/cmd/internal/repo"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

func TestWhy(t *testing.T) {
	const all = "FROM x\nCOPY . .\n"
	type files = map[string]string
	for name, c := range map[string]struct {
		files files
		ships bool
	}{
		"nothing":                  {files{}, false},
		"our ignore file":          {files{".claude/.gitignore": IgnoreFile}, false},
		"the user's":               {files{".claude/.gitignore": "*.log\n"}, true},
		"the user's, naming ours":  {files{".claude/.gitignore": "/handoff_*\r\n"}, false},
		"one that npm prefers":     {files{".claude/.gitignore": IgnoreFile, ".claude/.npmignore": ""}, true},
		"everything is copied":     {files{"Dockerfile": all}, true},
		"in lower case, over JSON": {files{"api.dockerfile": "copy --chown=1 \\\r\n [\"./\", \"/app\"]\r\n"}, true},
		"by a pattern":             {files{"Containerfile": "ADD * /app/\n"}, true},
		"from a folder below":      {files{"deploy/prod/Dockerfile": all}, true},
		"a context of its own":     {files{"web/Dockerfile": all, "web/.dockerignore": "x"}, false},
		"only the sources":         {files{"Dockerfile": "COPY src go.* .\nCOPY --from=build . .\n"}, false},
		"ignored":                  {files{"Dockerfile": all, ".dockerignore": "**/.claude\n"}, false},
		"all but some":             {files{"Dockerfile": all, ".dockerignore": "*\n!src\n"}, false},
		"let in again":             {files{"Dockerfile": all, ".dockerignore": ".*\n!.claude\n"}, true},
		"only Markdown ignored":    {files{"Dockerfile": all, ".dockerignore": "**/*.md\n"}, true},
		"its own ignore file wins": {files{"Dockerfile": all, ".dockerignore": ".claude", "Dockerfile.dockerignore": "x"}, true},
	} {
		root := t.TempDir()
		for name, content := range c.files {
			path := filepath.Join(root, name)
			if err := cmp.Or(sys.MakeDirs(filepath.Dir(path)), os.WriteFile(path, []byte(content), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		if why := Why(t.Context(), repo.Checkout{Root: root}); (why != "") != c.ships {
			t.Errorf("%s: %q", name, why)
		}
	}
}
