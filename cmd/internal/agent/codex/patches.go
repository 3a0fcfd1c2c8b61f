package codex

import (
	"strings"

	"github.com/buger/jsonparser"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// applied is what a patch's output says before it lists the files.
const applied = "Success. Updated the following files:"

func editCall(id, path string) transcript.Tool {
	return transcript.Tool{ID: id, Name: "apply_patch", Action: transcript.EditFile, Path: path}
}

// patch announces an edit for each file that a patch names.
func (r *reader) patch(id, patch string) {
	for line := range strings.Lines(patch) {
		heading, path, _ := strings.Cut(line, ": ")
		if text.HasAnyPrefix(heading, "*** Add File", "*** Update File", "*** Delete File", "*** Move to") {
			r.Call(editCall(id, strings.TrimSpace(path)), "")
		}
	}
}

func patchOutcome(output string) transcript.Outcome {
	switch {
	case strings.Contains(output, applied):
		return transcript.Succeeded
	case strings.Contains(output, "rejected by user"):
		return transcript.Denied
	}
	return transcript.Failed
}

// patchEnded takes the event that lists what a patch changed. A move changes both of its paths.
func (r *reader) patchEnded(id string, event []byte) {
	announced := r.Take(func(call *transcript.Tool) bool {
		return call.ID == id && call.Action == transcript.EditFile
	}) != nil
	outcome := transcript.Failed
	succeeded := agent.IsTrue(event, "success") // newer versions have only the status
	if status := field(event, "status"); succeeded || status == "completed" {
		outcome = transcript.Succeeded
	} else if status == "declined" {
		outcome = transcript.Denied
	}
	changed := func(path string) {
		if path == "" {
			return
		}
		if !announced {
			r.Call(editCall(id, path), "")
			r.TakeID(id)
		}
		r.Result(editCall(id, path), outcome, "")
	}
	_ = jsonparser.ObjectEach(event, func(path, change []byte, _ jsonparser.ValueType, _ int) error { // no changes, no edits
		changed(strings.ToValidUTF8(string(path), "\ufffd"))
		changed(field(change, "move_path"))
		return nil
	}, "changes")
}

// patchedByShell finds the edits of a patch that was run as a command, for which old versions have no event.
func (r *reader) patchedByShell(command transcript.Tool, output string) {
	_, list, found := strings.Cut(output, applied+"\n")
	if !found || !strings.Contains(command.Command, "apply_patch") {
		return
	}
	for line := range strings.Lines(list) {
		if !text.HasAnyPrefix(line, "A ", "M ", "D ") {
			break
		}
		r.Result(editCall(command.ID, strings.TrimSpace(line[len("A "):])), transcript.Succeeded, "")
	}
}
