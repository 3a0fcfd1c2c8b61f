package redact

import (
	"path"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

const withheld = "[REDACTED: contents of a secrets file]"

// Event redacts every text of e. If a tool read or wrote a file that exists to hold secrets
// (.env, .ssh, a wallet), the contents are withheld whatever they look like, and Tool.Secret is set.
func Event(e transcript.Event) transcript.Event {
	e.Text = Text(e.Text)
	if e.Tool == nil {
		return e
	}
	tool := *e.Tool
	e.Tool = &tool
	switch tool.Secret = namesSecretFile(tool); {
	case !tool.Secret:
		if e.Kind == transcript.Result && tool.Does() != transcript.ReadFile {
			e.Text = searchHits(e.Text)
		}
	case e.Kind == transcript.Result && tool.Outcome != transcript.Denied:
		e.Text = withheld
	case e.Kind == transcript.Call && tool.Does() != transcript.ReadFile:
		tool.Input = withheld
	}
	tool.Input = Text(tool.Input)
	tool.Command = Text(tool.Command)
	tool.Subject = Text(tool.Subject)
	tool.Todos = slices.Clone(tool.Todos)
	tool.Answers = slices.Clone(tool.Answers)
	for i, todo := range tool.Todos {
		tool.Todos[i].Text = Text(todo.Text)
	}
	for i, a := range tool.Answers {
		tool.Answers[i] = transcript.Answer{Question: Text(a.Question), Answer: Text(a.Answer)}
	}
	return e
}

func namesSecretFile(tool transcript.Tool) bool {
	if tool.Secret || secretFile(tool.Path) {
		return true
	}
	for word := range strings.FieldsFuncSeq(tool.Command, func(r rune) bool {
		return r <= ' ' || strings.ContainsRune("\"'`;|&<>()=,", r)
	}) {
		if strings.ContainsAny(word, "./_") && secretFile(word) {
			return true
		}
	}
	return false
}

func secretFile(name string) bool {
	if name == "" {
		return false
	}
	name = "/" + strings.ToLower(strings.ReplaceAll(name, `\`, "/"))
	base := strings.TrimRight(path.Base(name), "*")
	ext := path.Ext(name)
	switch ext {
	case ".example", ".sample", ".template", ".pub":
		return false
	case ".pem", ".p12", ".wallet", ".keystore":
		return true
	case ".env":
		return base != "process.env" && base != "import.meta.env"
	case "", ".json", ".dat", ".key", ".keys", ".txt":
		if strings.Contains(name, "wallet") && ext != "" || strings.Contains(name, "/keystore/") || base == "wallet" {
			return true
		}
	}
	switch base {
	case ".env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".credentials.json",
		"id_rsa", "id_ecdsa", "id_ed25519", "handoff_secret":
		return true
	}
	return strings.HasPrefix(base, ".env.") || strings.Contains(name+"/", "/.ssh/") || strings.HasSuffix(name, "/.aws/credentials")
}

// searchHits withholds the lines of a search's output that came from a secrets file.
func searchHits(output string) string {
	if !strings.Contains(output, ".env") && !strings.Contains(output, ".ssh/") && !strings.Contains(output, "wallet") {
		return output
	}
	lines := strings.Split(output, "\n")
	for i, line := range lines {
		if file, _, ok := strings.Cut(text.Head(line, 300), ":"); ok && !strings.Contains(file, " ") && secretFile(file) {
			lines[i] = file + ":" + mask
		}
	}
	return strings.Join(lines, "\n")
}
