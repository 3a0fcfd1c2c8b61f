package redact

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// flag recognises a secret that is given to a command's flag, which starts at s[i].
func flag(s string, i int) span {
	end := run(s, i, "-")
	name := s[i:end]
	if len(name) < 2 {
		return span{}
	}
	// Only the command that the flag belongs to says what a short one means.
	runs := func(programs ...string) bool {
		before := s[max(0, i-300):i]
		before = strings.ReplaceAll(before, "\\\n", " ")
		return text.ContainsAny(before[strings.LastIndexAny(before, "\n|;&")+1:], programs...)
	}
	joinedToValue := strings.HasPrefix(name, "-p") && !strings.HasPrefix(s[i:], "-p ")
	if joinedToValue && runs("mysql", "mariadb", "7z ") {
		return literalAt(s, i+len("-p")).span
	}
	if !text.HasAnyPrefix(s[end:], " ", "=") {
		return span{}
	}
	v := literalAt(s, end+1)
	if strings.HasPrefix(v.text, "-") {
		return span{}
	}
	switch name {
	case "-u", "-U", "--user", "--proxy-user", "--auth":
		return afterColon(v, runs("curl", "http ", "wget"))
	case "-p", "-P":
		return only(v, runs(" login ", "sshpass", "mongo", "sqlcmd", "cypher-shell") || (name == "-P" && runs("zip ", "mosquitto")))
	case "-a":
		return only(v, runs("redis-cli", "valkey-cli"))
	case "-w":
		return only(v, runs("ldap", "-password"))
	case "-b", "--body", "--value", "--secret-string", "--secret-value":
		return only(v, runs("secret", "SecureString"))
	case "-passin", "-passout", "-pass":
		return afterColon(v, strings.HasPrefix(v.text, "pass:"))
	}
	if s[end] == '=' || strings.HasPrefix(name, "--keep-") || weightOf(name) != certain {
		return span{}
	}
	return only(v, v.quoted || (len(v.text) >= 6 && !isPhrase(v.text)))
}

func only(v literal, condition bool) span {
	if condition {
		return v.span
	}
	return span{}
}

// afterColon hides the second half of user:password.
func afterColon(v literal, condition bool) span {
	user, password, _ := strings.Cut(v.text, ":")
	if !condition || text.HasAnyPrefix(password, "$", "<", mask) {
		return span{}
	}
	if password == "" && len(user) >= 16 { // a key given as the user
		return span{v.start, v.start + len(user)}
	}
	return span{v.end - len(password), v.end}
}
