package redact_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/handoff-toolkit/handoff/pkg/redact"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// madeUp stands for the secret part of each form, so that no scanner takes this file for a leak.
const madeUp = "MadeUp0123456789MadeUp0123456789MadeUp01"

var forms = []string{
	"ghp_%s", "github_pat_%s", "glpat-%s", "sk-ant-api03-%s", "sk-proj-%s", "sk_live_%s", "xoxb-1-%s", "AIza%s", "ya29.%s", "npm_%s", "hf_%s",
	"pypi-AgE%s", "dop_v1_%s", "SG.%s", "https://hooks.slack.com/services/T0/B0/%s", "eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.%s",
	"-----BEGIN RSA PRIVATE KEY-----\n%s\n-----END RSA PRIVATE KEY-----", "-----BEGIN OPENSSH PRIVATE KEY-----\n%s",
	"postgres://app:%s@db.example.com/x", "Authorization: Bearer %s", "Authorization: Basic %s",
	"PASS=%s", "export API_TOKEN=%s", "DB_PASSWORD='a %s'", `{"client_secret": "%s"}`, `{\"apiKey\":\"%s\"}`, "password: %s", "AWS_SECRET_ACCESS_KEY = %s", "--password %s",
	"my password is %s", "the password for the database is %s.", "API key: %s", "**Password:** %s", "set the token to `%s`",
	"curl -u admin:%s x", "mysql -u root -p%s", "docker login -u me -p %s", "gh secret set N --body %s", "sshpass -p '%s' ssh x", "redis-cli -a %s",
	"CREATE USER a PASSWORD '%s'", "IDENTIFIED BY '%s'", "aws configure set aws_secret_access_key %s", "openssl rsa -passin pass:%s",
	"Authorization: Token %s", `"Authorization": "%s"`, "Cookie: theme=dark; session=%s", "X-Api-Key: %s",
	"API_KEY_PROD=%s", "JWT_SECRET_V2=%s", "GH_PAT=%s", "Server=x;Pwd=%s;Db=y", "STRIPE_KEY=%s", "secretForSigning: %s",
	`os.environ["API_KEY"] = "%s"`, `setenv("DB_PASSWORD", "%s")`, "<password>%s</password>", "- name: DB_PASSWORD\n  value: %s", `{"name":"API_TOKEN","value":"%s"}`,
	`"auth": "%s"`, "password: x7(%s", "https://%s@example.com/r.git", "postgres://app:a/%s@db/x", "https://example.com/?key=%s&a=b",
	"https://example.com/f?a=b&X-Amz-Signature=%s", "https://discord.com/api/webhooks/123/%s", "app:%s@tcp(db:3306)/x",
	"acme_secret_%s", "\x1b[31mghp_%s\x1b[0m", "ghp\x1b[0m_%s", `\u001b[31mghp_%s`, "ghp\u200b_%s",
}

func TestKnownForms(t *testing.T) {
	for _, form := range forms {
		for _, frame := range []string{"%s", "see %s now", "line\r\n%s\r\n", `"a\n%s"`, "(`%s`)"} {
			in := fmt.Sprintf(frame, fmt.Sprintf(form, madeUp))
			if got := redact.Text(in); strings.Contains(got, "MadeUp") || !strings.Contains(got, "[REDACTED]") {
				t.Errorf("%q became %q", in, got)
			}
		}
	}
	if got := redact.Text("AKIA" + "MADEUP0123456789"); got != "[REDACTED]" {
		t.Errorf("an AWS key became %q", got)
	}
}

func TestCutKeyEndsBeforeTheNext(t *testing.T) {
	const opening = "-----BEGIN PRIVATE KEY-----\n" + madeUp + "\n"
	if got := redact.Text(opening + "see also\n" + opening + "-----END PRIVATE KEY-----"); got != "[REDACTED]\nsee also\n[REDACTED]" {
		t.Errorf("two keys became %q", got)
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	for _, s := range []string{
		"commit 4f2a9c1d4f2a9c1d4f2a9c1d4f2a9c1d4f2a9c1d", "id=11111111-2222-4333-8444-555555555555", "sk-learn-compatible-estimators",
		"token := lexer.Next()", "if password == other {", "API_TOKEN=$TOKEN", "max_tokens=4096", "https://example.com:8080/a@b", "password: string",
		"handoff-install --keep-secret --uninstall", "the token: it is parsed next",
		"SORT_KEY=created_at", "CACHE_KEY=test", "invalid token: unexpected", "privateKey: Uint8Array", "the password is wrong",
		"TOKEN_URL=https://example.com/oauth2", "mkdir -p build2/out", "docker run -p 8080:80 -u 1000:1000 x", "ssh://git@example.com/r", "PWD=/home/me",
		"token = tokens[i+1]", "password: hashPassword(input)", "Authorization: Bearer $TOKEN", "secretKey: Ed25519PrivateKey", "mysql -u root -p db",
		"https://example.com/?key=name", "Cookie: theme=dark", "the API key is missing",
	} {
		if got := redact.Text(s); got != s {
			t.Errorf("%q became %q", s, got)
		}
	}
}

func TestSecretFiles(t *testing.T) {
	for _, c := range []struct {
		tool     transcript.Tool
		withheld bool
	}{
		{transcript.Tool{Name: "Read", Action: transcript.ReadFile, Path: "/app/.env.local"}, true},
		{transcript.Tool{Name: "Read", Action: transcript.ReadFile, Path: `C:\Users\x\.ssh\config`}, true},
		{transcript.Tool{Name: "Bash", Action: transcript.RunShell, Command: "cat wallet.json | head"}, true},
		{transcript.Tool{Name: "Grep"}, true},
		{transcript.Tool{Name: "Read", Action: transcript.ReadFile, Path: "k8s/secrets.yaml"}, true},
		{transcript.Tool{Name: "Read", Action: transcript.ReadFile, Path: "server.key"}, true},
		{transcript.Tool{Name: "Read", Action: transcript.ReadFile, Path: "credentials.json"}, true},
		{transcript.Tool{Name: "Read", Action: transcript.ReadFile, Path: "terraform.tfvars"}, true},
		{transcript.Tool{Name: "Bash", Action: transcript.RunShell, Command: "cat ~/.kube/config .htpasswd"}, true},
		{transcript.Tool{Name: "Bash", Action: transcript.RunShell, Command: "source .env && echo $COLOUR"}, true},
		{transcript.Tool{Name: "Read", Action: transcript.ReadFile, Path: "/app/.env.example"}, false},
		{transcript.Tool{Name: "Read", Action: transcript.ReadFile, Path: "/app/wallet.go"}, false},
	} {
		got := redact.Event(transcript.Event{Kind: transcript.Result, Tool: &c.tool, Text: ".env:COLOUR=blue"})
		if strings.Contains(got.Text, "blue") == c.withheld {
			t.Errorf("%+v: got %q", c.tool, got.Text)
		}
	}
}

func TestUsingASecretsFileShowsNothing(t *testing.T) {
	for _, command := range []string{"source .env && go test", "ssh -i ~/.ssh/key host make test", "node --env-file .env app.js", "git add .env"} {
		got := redact.Event(transcript.Event{Kind: transcript.Result, Tool: &transcript.Tool{Name: "Bash", Action: transcript.RunShell, Command: command}, Text: "ok"})
		if got.Text != "ok" {
			t.Errorf("%s: got %q", command, got.Text)
		}
	}
}

func FuzzText(f *testing.F) {
	for _, form := range forms {
		f.Add(fmt.Sprintf(form, "Seed0123456789Seed0123456789Seed"), " tail")
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before+after, "MadeUp") {
			return
		}
		if got := redact.Text(before); got != before && !strings.Contains(got, "[REDACTED]") {
			t.Errorf("%q changed with no mark: %q", before, got)
		}
		if got := redact.Text(before + "\nghp_" + madeUp + "\n" + after); strings.Contains(got, "MadeUp") {
			t.Errorf("the token got through: %q", got)
		}
	})
}

func BenchmarkText(b *testing.B) {
	s := strings.Repeat("func (p *parser) next(key string) error { value := p.items[key]; return nil } // see: https://example.com\n", 200)
	b.SetBytes(int64(len(s)))
	for b.Loop() {
		redact.Text(s)
	}
}

func ExampleText() {
	fmt.Println(redact.Text("API_TOKEN=hunter2 git fetch https://me:hunter2@example.com 4f2a9c1"))
	// Output: API_TOKEN=[REDACTED] git fetch https://me:[REDACTED]@example.com 4f2a9c1
}
