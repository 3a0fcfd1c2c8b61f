package main

import (
	"os"

	"github.com/handoff-toolkit/handoff/cmd/internal/cli"
)

const commands = "tasks new pickup done show share rule rules close link unlink completion search log sync install"

// A name is inserted quoted, so that it stays text.
const (
	bashCompletion = `_handoff() {
	local name
	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		mapfile -t COMPREPLY < <(compgen -W '` + commands + `' -- "$2")
	elif ((COMP_CWORD == 2)) && [[ $3 =~ ^(pickup|done|show|share)$ ]]; then
		while IFS= read -r name; do
			printf -v name %q "$name"
			[[ $name == "$2"* ]] && COMPREPLY+=("$name")
		done < <(handoff names 2>/dev/null)
	fi
}
complete -o default -F _handoff handoff
`
	zshCompletion = `_handoff() {
	if ((CURRENT == 2)); then
		compadd -- ` + commands + `
	elif ((CURRENT == 3)) && [[ $words[2] == (pickup|done|show|share) ]]; then
		compadd -- ${(f)"$(handoff names 2>/dev/null)"}
	else
		_files
	fi
}
compdef _handoff handoff
`
	fishCompletion = `complete -c handoff -f -n __fish_use_subcommand -a '` + commands + `'
complete -c handoff -f -n '__fish_seen_subcommand_from pickup done show share' -a '(handoff names 2>/dev/null)'
`
)

func completion(o call) error {
	script, known := map[string]string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}[o.text]
	if !known {
		return cli.Usagef("completion takes bash, zsh or fish")
	}
	_, err := os.Stdout.WriteString(script)
	return err
}
