package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// truth is a transcript's requests and changed files. It shares no code with the product,
// so that a fault in one reading shows up against the other.
type truth struct {
	requests, files []string

	root      string
	edits     map[string]string // paths, by call
	succeeded map[string]bool
}

type record struct {
	Type, Cwd                             string
	IsMeta, IsSidechain, IsCompactSummary bool
	Message                               struct{ Content content }
	Attachment                            struct {
		Type, CommandMode string
		Prompt            content
	}
}

type content []block

type block struct {
	Type, Text, ID, Name string
	ToolUseID            string `json:"tool_use_id"`
	IsError              bool   `json:"is_error"`
	Input                struct {
		File     string `json:"file_path"`
		Notebook string `json:"notebook_path"`
	}
}

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Type: "text", Text: text}}
		return nil
	}
	err := json.Unmarshal(data, (*[]block)(c))
	if _, odd := errors.AsType[*json.UnmarshalTypeError](err); odd {
		return nil // the other fields are filled
	}
	return err
}

func readTruth(transcript string) (*truth, error) {
	t := &truth{edits: map[string]string{}, succeeded: map[string]bool{}}
	subagents, _ := filepath.Glob(strings.TrimSuffix(transcript, ".jsonl") + "/subagents/*.jsonl") // most have none
	for _, path := range append([]string{transcript}, subagents...) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(data) {
			for decoder := json.NewDecoder(bytes.NewReader(line)); ; {
				var raw json.RawMessage
				if decoder.Decode(&raw) != nil {
					break
				}
				var r record
				_ = json.Unmarshal(raw, &r) // likewise
				t.take(&r)
			}
		}
	}
	for id, file := range t.edits {
		if t.succeeded[id] {
			t.files = append(t.files, strings.TrimPrefix(strings.ReplaceAll(file, `\`, "/"), strings.ReplaceAll(t.root, `\`, "/")+"/"))
		}
	}
	slices.Sort(t.files)
	t.files = slices.Compact(t.files)
	return t, nil
}

func (t *truth) take(r *record) {
	t.root = cmp.Or(t.root, r.Cwd)
	blocks := r.Message.Content
	if r.Attachment.Type == "queued_command" && cmp.Or(r.Attachment.CommandMode, "prompt") == "prompt" {
		blocks = r.Attachment.Prompt
	} else if r.Type != "user" && r.Type != "assistant" {
		return
	}
	injected := r.IsMeta || r.IsSidechain || r.IsCompactSummary
	var typed []string
	for _, b := range blocks {
		switch {
		case b.Type == "tool_use" && slices.Contains([]string{"Write", "Edit", "MultiEdit", "NotebookEdit"}, b.Name):
			t.edits[b.ID] = cmp.Or(b.Input.File, b.Input.Notebook)
		case b.Type == "tool_result":
			t.succeeded[b.ToolUseID] = !b.IsError
		case b.Type == "text" && r.Type != "assistant" && !injected:
			typed = append(typed, byUser(b.Text))
		}
	}
	if request := oneLine(strings.Join(typed, " ")); request != "" {
		t.requests = append(t.requests, request)
	}
}

var (
	reminder   = regexp.MustCompile(`(?s)<system-reminder>.*?</system-reminder>`)
	fromClient = regexp.MustCompile(`^(<[a-z]+[-_][a-z_-]+[ >]|\[Request interrupted|\[Image: |Caveat:|This session is being continued|Base directory for|Warmup$)`)
	skill      = regexp.MustCompile(`(?s)<command-name>/?(.*?)</command-name>(?:.*<command-args>(.*?)</command-args>)?`)
	steering   = regexp.MustCompile(`^/(clear|compact|config|context|cost|doctor|effort|exit|handoff|handover|help|ide|login|mcp|model|permissions|plugin|rename|resume|status|usage)(\s|$)`)
)

func byUser(text string) string {
	text = strings.TrimSpace(reminder.ReplaceAllString(text, ""))
	if call := skill.FindStringSubmatch(text); call != nil && strings.HasPrefix(text, "<command-") {
		text = "/" + call[1] + " " + call[2]
	}
	if fromClient.MatchString(text) || steering.MatchString(text) {
		return ""
	}
	return text
}
