package lifecycle

import (
	"os"
	"path/filepath"

	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// Some agents' transcripts are files of ours, whose text is not redacted. See [agent.Traits.Spools].

func (s *Session) isSpooled() bool {
	traits := s.Agent.Traits()
	return traits.Spools && filepath.Dir(s.State.Transcript) == traits.TranscriptsDir
}

// drain deletes such a file once all of it is in the committed log, if its writer is waiting for this hook or gone.
// After a kill between its two steps, the next file is taken for a rewritten transcript, which loses nothing.
func (s *Session) drain() error {
	state := s.State
	if !s.isSpooled() || state.Reading.Size == 0 || state.Reading.Size != sys.Size(state.Transcript) {
		return nil
	}
	mayWrite := !s.fromAgent() && state.ProcessStart != "" && sys.ProcessStart(state.PID) == state.ProcessStart
	if mayWrite {
		return nil
	}
	s.Close() // Windows cannot delete an open file
	if err := os.Remove(state.Transcript); err != nil {
		return err
	}
	state.Drained += state.Reading.Size
	state.Reading.Size = 0
	state.Reading.Position.Offset = 0
	state.Reading.TailHash = ""
	state.Usage.Read = 0
	return s.log.Commit()
}

// expectReplay has the next read skip what the log holds already.
func (s *Session) expectReplay() {
	if s.isSpooled() {
		s.State.Drained = 0
		s.State.Reading = sessionlog.Reading{}
		s.State.Usage = sessionlog.Usage{}
	}
}
