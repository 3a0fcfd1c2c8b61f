package codex

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// inScript names a command that a script was seen to hold.
const inScript = "exec"

func shellCall(id, command string) transcript.Tool {
	return transcript.Tool{ID: id, Name: "shell", Action: transcript.RunShell, Command: command}
}

// commandOf returns the command of a call or an event, without the shell that ran it.
func commandOf(object []byte) string {
	var words []string
	if json.Unmarshal(agent.Member(object, "command"), &words) != nil {
		return cmp.Or(field(object, "cmd"), field(object, "command"))
	}
	if n := len(words); n >= 3 && text.InList("-lc -c -Command", words[n-2]) {
		return words[n-1]
	}
	return strings.Join(words, " ")
}

// commandEnded takes the event that says how a command went.
func (r *reader) commandEnded(id string, event []byte) {
	ownCommand := field(event, "source") == "user_shell"
	if ownCommand || r.Mode == imported || !r.Remember(id) {
		return
	}
	tool := shellCall(id, commandOf(event))
	matched := false
	r.Take(func(call *transcript.Tool) bool {
		isOfScript := call.Name == inScript && call.Command == tool.Command
		same := call.ID == id || (isOfScript && !matched)
		matched = matched || same
		return same
	})
	if left, wasLeft := r.TakeRunning(func(call *transcript.Tool) bool { return call.ID == id }); wasLeft {
		tool.Task = left.Tool.Task
	} else if !matched {
		r.Call(tool, "")
		r.TakeID(id)
	}
	outcome := exitOutcome(field(event, "exit_code"))
	output := field(event, "aggregated_output")
	if field(event, "status") == "declined" {
		outcome = transcript.Denied
		output = ""
	}
	launchDir := r.Setting.Dir
	r.Setting.Dir = cmp.Or(pathOf(field(event, "cwd")), launchDir)
	r.Result(tool, outcome, output)
	r.Setting.Dir = launchDir
}

// pathOf takes a path, or the URL that newer versions write for one. One with escapes is left unknown:
// only a command's directory depends on it, and package url would slow the start of every hook.
func pathOf(location string) string {
	if path, isURL := strings.CutPrefix(location, "file://"); !isURL || !text.ContainsAny(path, "%", ":") {
		return path
	}
	return ""
}

func exitOutcome(code string) transcript.Outcome {
	switch code {
	case "":
		return transcript.Ended
	case "0":
		return transcript.Succeeded
	}
	return transcript.Failed
}

// report is what the model is told of a command.
type report struct {
	exitCode, session, output string
}

// readReport knows the three forms: lines above the output, an object with metadata, and the object that a script may print.
func readReport(raw string) report {
	header, output, hasHeader := strings.Cut(raw, "Output:\n")
	if !hasHeader || strings.HasPrefix(raw, "{") {
		header, output = "", raw
	}
	rep := report{output: output}
	for line := range strings.Lines(header) {
		line = strings.TrimSpace(line)
		last := line[strings.LastIndexByte(line, ' ')+1:]
		if text.HasAnyPrefix(line, "Process exited with code ", "Exit code: ") {
			rep.exitCode = last
		} else if strings.HasPrefix(line, "Process running with session ID ") {
			rep.session = last
		}
	}
	object := []byte(output)
	code := cmp.Or(field(object, "metadata", "exit_code"), field(object, "exit_code"))
	if rep.exitCode+rep.session == "" && strings.HasPrefix(output, "{") && code != "" {
		return report{exitCode: code, output: field(object, "output")}
	}
	return rep
}

// commandOutput ends a command for which no event came. With others beside it, the output may not be its own.
func (r *reader) commandOutput(tool transcript.Tool, raw string, alone bool) {
	rep := readReport(raw)
	switch {
	case !alone:
		r.Result(tool, transcript.Ended, "")
	case rep.session != "":
		tool.Task = rep.session
		call := r.Event(transcript.Call, "")
		call.Tool = &tool
		r.Waiting = append(r.Waiting, call)
	case rep.exitCode == "" && strings.Contains(text.Head(raw, 200), "rejected by user"):
		r.Result(tool, transcript.Denied, "")
	case rep.exitCode == "" && strings.Contains(text.Head(raw, 200), "aborted by user"):
		r.Result(tool, transcript.Unknown, "")
	default:
		r.Remember(tool.ID)
		r.Result(tool, exitOutcome(rep.exitCode), rep.output)
		r.patchedByShell(tool, rep.output)
	}
}

// polled takes the answer to the model's asking after a command that was still running.
func (r *reader) polled(session, raw string) {
	rep := readReport(raw)
	if rep.exitCode == "" || session == "" {
		return
	}
	runs := func(call *transcript.Tool) bool { return call.Task == session && call.Action == transcript.RunShell }
	for _, tool := range r.Take(runs) {
		tool.Task = ""
		r.Remember(tool.ID)
		r.Result(tool, exitOutcome(rep.exitCode), rep.output)
	}
	if left, wasLeft := r.TakeRunning(runs); wasLeft {
		r.Remember(left.Tool.ID)
		r.Result(*left.Tool, exitOutcome(rep.exitCode), rep.output)
	}
}

// leaveRunning reports the commands that outlast their turn.
func (r *reader) leaveRunning() {
	for _, tool := range r.Take(func(call *transcript.Tool) bool { return call.Task != "" && call.Action == transcript.RunShell }) {
		r.Result(tool, transcript.Started, "")
		r.AddRunning(transcript.Event{Kind: transcript.Call, Tool: &tool})
	}
}
