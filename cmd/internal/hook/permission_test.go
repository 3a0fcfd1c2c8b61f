package hook

import "testing"

func TestOnlyASimpleCommandIsApproved(t *testing.T) {
	for command, want := range map[string]bool{
		"~/bin/x --draft --close a3f":               true,
		`"/my dir"/x -- 'why; $(not) "this"?'`:      true,
		`x -- "what's (this)?"`:                     true,
		"x --notes - <<'EOF'\n$(text); `a`\nEOF\n":  true,
		"x --notes - <<'EOF'\ntext\nEOF\nrm a\nEOF": false,
		"x --notes - <<'EOF'\ntext":                 false,
		"x --notes - <<EOF\n$(rm a)\nEOF":           false,
		"x -- 'open <<'EOF'\ntext\nEOF":             false,
		"x list\nrm a":                              false,
		"x list; rm a":                              false,
		"x list && rm a":                            false,
		"x list > a":                                false,
		"x list | sh":                               false,
		`x -- "$(rm a)"`:                            false,
		"x -- `rm a`":                               false,
		`x -- \' ; rm a '`:                          false,
		"x -- *":                                    false,
	} {
		if _, got := simpleCommand(command); got != want {
			t.Errorf("%q: got %t", command, got)
		}
	}
}
