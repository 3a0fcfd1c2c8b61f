package redact

import "strings"

// format is what follows a vendor's prefix: at least min letters, digits and bytes of extra.
type format struct {
	prefixes string
	min      int
	extra    string
}

// formatOf looks up a token by its first word. A switch costs nothing at process start.
func formatOf(word string) format {
	switch word {
	case "ghp", "gho", "ghu", "ghs", "ghr": // GitHub
		return format{"_", 16, "_"}
	case "github":
		return format{"_pat_", 20, "_"}
	case "glpat", "gldt", "glrt", "glptt": // GitLab
		return format{"-", 16, "_-."}
	case "sk": // Anthropic, OpenAI, OpenRouter; Stripe
		return format{"- _live_ _test_", 16, "_-"}
	case "rk":
		return format{"_live_ _test_", 16, ""}
	case "xoxb", "xoxp", "xoxa", "xoxr", "xoxs", "xoxe", "xapp": // Slack
		return format{"-", 10, "-"}
	case "hooks":
		return format{".slack.com/services/", 20, "/"}
	case "ya29": // Google
		return format{".", 20, "_-."}
	case "GOCSPX", "xai":
		return format{"-", 20, "_-"}
	case "npm", "hf", "gsk", "r8", "whsec", "shpat", "shpss", "shpca", "sbp", "ntn", "glsa", "pplx":
		return format{"_ -", 24, ""}
	case "pypi":
		return format{"-AgE", 20, "_-"}
	case "dop", "doo", "dor": // DigitalOcean
		return format{"_v1_", 32, ""}
	case "dckr":
		return format{"_pat_", 20, "_-"}
	case "lin":
		return format{"_api_", 20, ""}
	case "SG", "hvs": // SendGrid, Vault
		return format{".", 24, "_-."}
	case "AGE":
		return format{"-SECRET-KEY-", 20, ""}
	}
	return format{}
}

// token recognises a secret that starts with the word s[start:end].
func token(s string, start, end int) span {
	word := s[start:end]
	if len(word) >= 4 {
		switch word[:4] {
		case "AKIA", "ASIA": // AWS
			if len(word) == 20 && word == strings.ToUpper(word) {
				return span{start, end}
			}
		case "AIza": // Google
			if stop := run(s, end, "_-"); stop-start >= 30 {
				return span{start, stop}
			}
		case "Bear", "bear", "Basi":
			return credential(s, start, end)
		}
		if strings.HasPrefix(word, "eyJ") {
			return jwt(s, start)
		}
	}
	if end == len(s) || s[end] == ' ' {
		return span{}
	}
	f := formatOf(word)
	if f.min == 0 {
		return span{}
	}
	for prefix := range strings.FieldsSeq(f.prefixes) {
		if !strings.HasPrefix(s[end:], prefix) {
			continue
		}
		body := strings.TrimRight(s[end+len(prefix):run(s, end+len(prefix), f.extra)], ".")
		if len(body) >= f.min && !isPhrase(body) {
			return span{start, end + len(prefix) + len(body)}
		}
	}
	return span{}
}

// isPhrase spares names such as sk-learn-compatible-estimators.
func isPhrase(s string) bool {
	for word := range strings.SplitSeq(s, "-") {
		if len(word) > 14 || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") != "" {
			return false
		}
	}
	return true
}

func jwt(s string, start int) span {
	header := run(s, start, "_-")
	if header-start < 10 || !strings.HasPrefix(s[header:], ".") {
		return span{}
	}
	claims := run(s, header+1, "_-")
	if claims-header < 4 || !strings.HasPrefix(s[claims:], ".") {
		return span{}
	}
	return span{start, run(s, claims+1, "_-")}
}

// credential recognises the value of an Authorization header.
func credential(s string, start, end int) span {
	if !strings.HasPrefix(s[end:], " ") {
		return span{}
	}
	value := strings.TrimRight(s[end+1:run(s, end+1, "-._~+/=")], ".")
	inHeader := strings.HasSuffix(s[:start], "uthorization: ") && len(value) >= 8
	bearer := strings.EqualFold(s[start:end], "bearer") && len(value) >= 16 && !isPhrase(value)
	if inHeader || bearer {
		return span{end + 1, end + 1 + len(value)}
	}
	return span{}
}
