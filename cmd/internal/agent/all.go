package agent

import (
	"bytes"
	"slices"
)

// All is the table of agents. The default one comes first.
type All []Agent

// Find returns the agent with a name, or nil.
func (all All) Find(name string) Agent {
	for _, a := range all {
		if a.Traits().Name == name {
			return a
		}
	}
	return nil
}

// Named is Find for a stored name. One that we do not know stands for the default agent.
func (all All) Named(name string) Agent {
	if a := all.Find(name); a != nil {
		return a
	}
	return all[0]
}

// Names lists them for a message.
func (all All) Names() (names []string) {
	for _, a := range all {
		names = append(names, a.Traits().Name)
	}
	return names
}

// Transcripts asks each agent, and sorts the answers newest first.
func (all All) Transcripts(q Query) (found []Transcript) {
	for _, a := range all {
		for _, t := range a.Transcripts(q) {
			t.Agent = a
			found = append(found, t)
		}
	}
	return NewestFirst(found)
}

// HeadSize is how much of a transcript tells whose it is.
const HeadSize = 8 << 10

// Recognise returns the agent whose transcript starts so, or nil.
func (all All) Recognise(head []byte) Agent {
	head = bytes.TrimLeft(head, "\ufeff \t\r\n")
	// The default agent's format has no header, so it is asked last.
	for _, a := range slices.Backward(all) {
		if a.Recognises(head) {
			return a
		}
	}
	return nil
}
