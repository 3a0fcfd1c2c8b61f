package digest

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/handoff-toolkit/handoff/pkg/text"
)

// maxScript bounds what is parsed. Past it, a script's lines are taken as plain words.
const maxScript = 64 << 10

// script is what a shell command did, as far as its text shows.
type script struct {
	source string
	// dir is where its last command ran, and scratch means that this is some throwaway repository.
	dir     string
	scratch bool

	check string // the statement that ran its last check
	// masked means that the script's exit status need not be that check's, and detached that it did not wait.
	masked, detached bool
	// changesBefore and changesAfter say that a command on that side of the check may have changed a file.
	changesBefore, changesAfter bool

	commits      []gitCommit
	ours, others int // commands of the handoff tools, and those that are work
}

func readScript(source, dir string) *script {
	s := &script{source: source, dir: dir}
	s.parse(source, position{})
	return s
}

func (s *script) onlySaves() bool { return s.ours > 0 && s.others == 0 }

// position is where a command stands in its script.
type position struct {
	statement        string
	masked, detached bool
	depth            int
}

func (s *script) parse(source string, at position) {
	if len(source) <= maxScript {
		if file, err := syntax.NewParser().Parse(strings.NewReader(source), ""); err == nil {
			s.list(source, file.Stmts, at)
			return
		}
	}
	// Another shell's, or one that was cut short: only its first line is sure to be a command.
	line, rest, _ := strings.Cut(text.Head(source, maxScript), "\n")
	at.statement = line
	at.masked = rest != "" || strings.ContainsAny(line, "|;")
	for command := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";|&", r) }) {
		s.command(strings.Fields(command), "", at)
	}
	if rest != "" {
		s.changes()
	}
}

// list reads statements in a row, of which only the last gives its status.
func (s *script) list(source string, statements []*syntax.Stmt, at position) {
	for i, statement := range statements {
		here := at
		here.masked = at.masked || i < len(statements)-1
		if at.statement == "" {
			here.statement = source[statement.Pos().Offset():min(statement.End().Offset(), uint(len(source)))]
		}
		s.statement(source, statement, here)
	}
}

func (s *script) statement(source string, statement *syntax.Stmt, at position) {
	at.masked = at.masked || statement.Negated
	at.detached = at.detached || statement.Background
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		left := at
		left.masked = at.masked || command.Op != syntax.AndStmt
		s.statement(source, command.X, left)
		s.statement(source, command.Y, at)
	case *syntax.Block:
		s.list(source, command.Stmts, at)
	case *syntax.Subshell:
		s.list(source, command.Stmts, at)
	case *syntax.TimeClause:
		if command.Stmt != nil {
			s.statement(source, command.Stmt, at)
		}
	case *syntax.CallExpr:
		s.nested(source, command, at)
		s.command(wordsOf(command.Args), stdinOf(statement), at)
	case *syntax.FuncDecl, nil:
	default: // a loop, a condition or a declaration
		s.nested(source, command, at)
	}
	if writesAFile(statement) {
		s.others++
		s.changes()
	}
}

// nested reads the statements inside a node, none of which is sure to give its status.
func (s *script) nested(source string, outer syntax.Node, at position) {
	at.masked = true
	syntax.Walk(outer, func(node syntax.Node) bool {
		statement, ok := node.(*syntax.Stmt)
		if ok {
			s.statement(source, statement, at)
		}
		return !ok
	})
}

func (s *script) changes() {
	if s.check == "" {
		s.changesBefore = true
	} else {
		s.changesAfter = true
	}
}

func (s *script) command(words []string, stdin string, at position) {
	if len(words) > 1 && words[0] == "rtk" { // a proxy that only shortens output
		words = words[1:]
	}
	if len(words) == 0 {
		return
	}
	program := strings.TrimSuffix(path.Base(words[0]), ".exe")
	inner := innerScript(words)
	switch {
	case text.InList(ourTools, program):
		s.ours++
		return
	case program == "cd" || program == "pushd":
		s.enter(words[len(words)-1])
		return
	case inner != "" && at.depth < 3:
		at.depth++
		s.parse(inner, at)
	case isCheck(words):
		s.check = at.statement
		s.masked = at.masked
		s.detached = at.detached
		s.changesBefore = s.changesBefore || s.changesAfter
		s.changesAfter = false
	case program == "git":
		s.git(words[1:], stdin)
	case !onlyReads(program, words[1:]):
		s.changes()
	}
	if !text.InList("cat echo printf", program) { // these also feed Notes to our tools
		s.others++
	}
}

// unknownPart stands in a word for what only the shell could expand.
const unknownPart = "\x00"

func (s *script) enter(dir string) {
	if strings.Contains(dir, unknownPart) || text.HasAnyPrefix(dir, "~", "-") {
		s.scratch = s.scratch || strings.Contains(s.source, "mktemp")
		s.dir = ""
		return
	}
	if s.dir != "" || path.IsAbs(dir) {
		s.dir = absolute(s.dir, dir)
	}
}

func wordsOf(args []*syntax.Word) []string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = unquoted(arg.Parts)
	}
	return words
}

func unquoted(parts []syntax.WordPart) string {
	var b strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.WriteString(part.Value)
		case *syntax.SglQuoted:
			b.WriteString(part.Value)
		case *syntax.DblQuoted:
			b.WriteString(unquoted(part.Parts))
		case *syntax.CmdSubst:
			if len(part.Stmts) == 1 && stdinOf(part.Stmts[0]) != "" { // "$(cat <<EOF …)"
				b.WriteString(stdinOf(part.Stmts[0]))
			} else {
				b.WriteString(unknownPart)
			}
		default:
			b.WriteString(unknownPart)
		}
	}
	return b.String()
}

// stdinOf returns a statement's here-document.
func stdinOf(statement *syntax.Stmt) string {
	for _, redirect := range statement.Redirs {
		if redirect.Hdoc != nil {
			return unquoted(redirect.Hdoc.Parts)
		}
	}
	return ""
}

func writesAFile(statement *syntax.Stmt) bool {
	return slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool {
		writes := slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}, r.Op)
		return writes && !strings.HasPrefix(unquoted(r.Word.Parts), "/dev/")
	})
}
