package redact

import (
	"strings"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// inURL recognises credentials in a URL whose host or user starts at s[i]. Its query is read as assignments.
func inURL(s string, i int) span {
	rest := s[i:min(run(s, i, "-._~%!$&*+,;=:@^#?/()"), i+1024)]
	if secret := userInfo(rest); secret.found() {
		return span{i + secret.start, i + secret.end}
	}
	// Whoever has a webhook's address can post to it.
	address, _, _ := strings.Cut(rest, "?")
	if !text.ContainsAny(address, "/webhooks/", "/webhook/", "webhookb2/", "hooks.", "api.telegram.org/bot") {
		return span{}
	}
	at := i
	for part := range strings.SplitSeq(address, "/") {
		if at > i && len(part) >= 16 && looksSecret(part) {
			return span{at, i + len(strings.TrimRight(address, ".,)"))}
		}
		at += len(part) + 1
	}
	return span{}
}

func userInfo(url string) span {
	at := strings.IndexByte(url, '@')
	if at < 0 {
		return span{}
	}
	host, _, _ := strings.Cut(url[at:], "/")
	at += strings.LastIndexByte(host, '@') // a password may hold one too
	user, password, hasPassword := strings.Cut(url[:at], ":")
	port, _, _ := strings.Cut(password, "/")
	hostAndPort := strings.Contains(password, "/") && strings.Trim(port, "0123456789") == ""
	switch {
	case strings.ContainsAny(user, "/?") || hostAndPort || strings.HasPrefix(password, "$"):
		return span{}
	case len(user) >= 16 && looksSecret(user): // a token given as the user
		return span{0, at}
	case hasPassword:
		return span{len(user) + 1, at}
	case len(user) >= 10 && looksSecret(user):
		return span{0, at}
	}
	return span{}
}

// inDSN recognises user:password@tcp(host), with the @ at s[i].
func inDSN(s string, i int) span {
	if !text.HasAnyPrefix(s[i:], "@tcp(", "@unix(") {
		return span{}
	}
	before := s[max(0, i-200):i]
	_, password, _ := strings.Cut(before[strings.LastIndexAny(before, " \n\"'`=")+1:], ":")
	if text.HasAnyPrefix(password, "$", "%", mask) {
		return span{}
	}
	return span{i - len(password), i}
}
