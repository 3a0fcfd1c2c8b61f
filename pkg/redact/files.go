package redact

import (
	"path"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// users take a secrets file, and do not print it.
const users = `source . ssh scp sftp rsync ssh-add ssh-keygen ls stat test [ chmod chown rm cp mv ln touch mkdir cd find wc
	docker podman kubectl helm terraform tofu curl dotenv direnv gcloud aws ansible-playbook`

// ShowsSecretFile reports whether a shell script may print or write what a secrets file holds.
func ShowsSecretFile(script string) bool {
	sourced := false
	for command := range strings.FieldsFuncSeq(script, func(r rune) bool { return strings.ContainsRune(";|&\n", r) }) {
		words := strings.FieldsFunc(command, func(r rune) bool {
			return r <= ' ' || strings.ContainsRune("\"'`<>(),", r)
		})
		for len(words) > 1 && (strings.Contains(words[0], "=") || words[0] == "sudo") {
			words = words[1:]
		}
		if len(words) == 0 {
			continue
		}
		program := path.Base(words[0])
		echoesVariable := text.InList("echo printf", program) && strings.Contains(command, "$")
		printsVariables := echoesVariable || text.InList("env printenv", program)
		if sourced && printsVariables {
			return true
		}
		if !namesSecretFile(words[1:]) {
			continue
		}
		// A remote shell may be told to print one.
		onlyUses := text.InList(users, program) && !slices.Contains(words, "cat")
		loads := program == "export" || (program == "git" && !text.ContainsAny(command, " diff", " show", " log", " grep"))
		if !onlyUses && !loads {
			return true
		}
		sourced = sourced || text.InList("source . export", program)
	}
	return false
}

func namesSecretFile(args []string) bool {
	for i, arg := range args {
		// A flag's value is for the program to use, as in -i KEY or --env-file FILE.
		followsFlag := i > 0 && (args[i-1] == "-i" || strings.HasPrefix(args[i-1], "--"))
		forFlag := followsFlag && !text.InList("-- --color --no-pager", args[i-1])
		if !forFlag && !strings.HasPrefix(arg, "-") && secretFile(arg) {
			return true
		}
	}
	return false
}

// secretFile reports whether a file exists to hold secrets, going by its name.
func secretFile(name string) bool {
	if !strings.ContainsAny(name, "./_\\") {
		return false
	}
	name = "/" + strings.ToLower(strings.ReplaceAll(name, `\`, "/"))
	base := strings.TrimRight(path.Base(name), "*")
	ext := path.Ext(base)
	if text.ContainsAny(base, ".example", ".sample", ".template", ".dist") || ext == ".pub" {
		return false
	}
	if text.InList(".pem .key .p12 .pfx .p8 .ppk .jks .wallet .keystore .tfvars .tfstate .kubeconfig .kdbx", ext) {
		return true
	}
	const names = `.env .envrc .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .git-credentials .htpasswd .dockercfg .vault-token
		.s3cfg .boto .dev.vars id_rsa id_dsa id_ecdsa id_ed25519 handoff_secret kubeconfig`
	if text.InList(names, base) || strings.HasPrefix(base, ".env.") {
		return true
	}
	if ext == ".env" {
		return base != "process.env" && base != "import.meta.env"
	}
	isData := text.InList(".json .yaml .yml .toml .ini .cfg .conf .properties .dat .keys .txt .csv", ext)
	namedSo := text.ContainsAny(base, "secret", "credential", "wallet", "service-account", "service_account", ".tfvars")
	inPlace := text.ContainsAny(name+"\n", "/.ssh/", "/.ssh\n", "/keystore/", "/run/secrets/", "/credentials\n", "/wallet\n",
		"/.kube/config\n", "/.docker/config.json\n", "/gh/hosts.yml\n", "/etc/shadow\n")
	return inPlace || (isData && namedSo)
}
