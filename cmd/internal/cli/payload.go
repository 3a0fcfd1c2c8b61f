package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/cmd/internal/project"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

const maxPayload = 16 << 20

// ReadPayload reads a hook's JSON from stdin. It returns [project.ErrNothingToDo] if hooks are
// switched off, or if a subagent fired this one.
func (c *Call) ReadPayload() error {
	return c.readPayload(time.Duration(c.Settings.StdinTimeout) * time.Second)
}

// TryPayload is ReadPayload for a tool that can work without one: a bad payload costs only a warning.
func (c *Call) TryPayload() error {
	err := c.ReadPayload()
	isBeingWired := c.Agent.Traits().Name == agent.Custom
	if err != nil && !errors.Is(err, project.ErrNothingToDo) && !isBeingWired {
		c.Warnf("%v; going on without it", err)
		return nil
	}
	return err
}

// PeekSession is PeekPayload for a command that answers no event, and only asks whose session this is.
func (c *Call) PeekSession() error {
	if c.Env.Session != "" {
		return nil
	}
	err := c.PeekPayload()
	c.Hook.Event = ""
	c.Hook.Source = ""
	return err
}

// PeekPayload is for commands that people run: it takes a payload that is already on its way,
// and ignores anything else.
func (c *Call) PeekPayload() error {
	if err := c.readPayload(100 * time.Millisecond); errors.Is(err, project.ErrNothingToDo) {
		return err
	}
	return nil
}

func (c *Call) readPayload(wait time.Duration) error {
	stdin := &recordedStdin{wait: wait}
	payload, err := stdin.object()
	c.Stdin = stdin.read
	if payload != nil && c.findSender(payload) {
		return project.ErrNothingToDo
	}
	if payload != nil {
		if c.Hook, err = c.Agent.ParseHook(payload); err != nil {
			c.Hook = agent.Hook{}
			err = fmt.Errorf("reading the payload on stdin: %w", err)
		}
	}
	c.Env.SavesNothing = c.Env.SavesNothing || c.Hook.SavesNothing
	begins := c.Hook.Source == agent.Startup || c.Hook.Source == agent.Clear
	c.Env.Unattended = c.Env.Unattended || (c.Hook.Scripted && begins)
	switchedOff := c.Settings.Disable && len(c.Stdin) > 0
	// What is said between tool calls is said once, so a subagent must never get it.
	subagentsMay := c.Hook.Event == agent.SubagentStart || (c.Settings.AllowAgents && c.Hook.Event != agent.ToolDone)
	fromSubagent := c.Hook.Subagent != "" && !subagentsMay
	if switchedOff || fromSubagent {
		return project.ErrNothingToDo
	}
	return err
}

// recordedStdin keeps what it reads. It ends after wait of silence, since the stdin of a command
// that the model runs never does.
type recordedStdin struct {
	wait time.Duration
	read []byte
}

func (s *recordedStdin) Read(buf []byte) (int, error) {
	n, err := s.readOn(len(buf))
	return copy(buf, s.read[len(s.read)-n:]), err
}

// readOn adds at most some bytes to what has been read.
func (s *recordedStdin) readOn(most int) (int, error) {
	s.read = slices.Grow(s.read, most)
	n, err := sys.ReadWithin(os.Stdin, s.read[len(s.read):][:most], s.wait)
	s.read = s.read[:len(s.read)+n]
	if err != nil {
		s.wait = 0 // one silence is enough
	}
	if len(s.read) > maxPayload {
		return 0, sys.TooLarge("the payload on stdin", maxPayload)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = io.EOF
	}
	return n, err
}

// object returns once it holds a whole JSON object, without waiting for the end of the stream.
// It returns nil if stdin is a terminal, closed or blank.
func (s *recordedStdin) object() ([]byte, error) {
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return nil, nil //nolint:nilerr // A closed stdin is no payload.
	}
	// Most payloads come in one read, and checking that costs less than starting a decoder.
	const pipeful = 64 << 10
	s.read = make([]byte, 0, pipeful) // unlike growing, this touches no page
	_, _ = s.readOn(pipeful)          // the decoder meets any error again
	if first := s.read; len(first) > 0 && first[0] == '{' && isWhole(first) {
		return first, nil
	}

	const byteOrderMark = "\ufeff"
	reader := bufio.NewReader(io.MultiReader(bytes.NewReader(s.read), s))
	if start, _ := reader.Peek(1); string(start) == byteOrderMark[:1] {
		_, _ = reader.Discard(len(byteOrderMark)) // the decoder meets any error again
	}

	var value json.RawMessage
	err := json.NewDecoder(reader).Decode(&value)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err == nil && value[0] == '{' {
		return value, nil
	}
	// A wrapped status line still gets all of it.
	if _, err := io.Copy(io.Discard, reader); err != nil {
		return nil, err
	}
	return nil, errors.New("stdin is not a JSON object; pass a hook's payload or nothing")
}

// isWhole checks only the brackets of a long payload. What makes one long is a tool's output, which nothing reads.
func isWhole(payload []byte) bool {
	const long = 4 << 10
	if len(payload) > long {
		return agent.Whole(payload)
	}
	return json.Valid(payload)
}
