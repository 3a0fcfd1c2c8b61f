package agent

import (
	"bytes"
	"cmp"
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

// Named is Find for a stored name. None stands for the default agent, and one that we do not know for a custom one.
func (all All) Named(name string) Agent {
	if name == "" || name == Default {
		return all[0]
	}
	if a := all.Find(name); a != nil {
		return a
	}
	return cmp.Or(all.Find(Custom), all[0])
}

// Wirable returns those that an install can wire.
func (all All) Wirable() All {
	return slices.DeleteFunc(slices.Clone(all), func(a Agent) bool { return a.Traits().Name == Custom })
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
