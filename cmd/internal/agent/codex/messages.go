package codex

import (
	"strconv"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	"github.com/handoff-toolkit/handoff/pkg/text"
	"github.com/handoff-toolkit/handoff/pkg/transcript"
)

// planAccepted is what the client says in the user's name when they accept a plan.
const planAccepted = "Implement the plan."

// typed returns the part of a user's message that a person wrote.
func typed(message string) string {
	// The desktop app and the editors put their context first.
	if _, request, found := strings.Cut(message, "## My request for Codex:"); found {
		message = request
	}
	message = strings.TrimSpace(message)
	// The shorter heading could be the user's own, unless one of the app's comes before it.
	firstLine, _, _ := strings.Cut(message, "\n")
	opensWithContext := strings.HasPrefix(firstLine, "# ") && strings.HasSuffix(strings.TrimSpace(firstLine), ":")
	if _, request, found := strings.Cut(message, "\n## My request:"); found && opensWithContext {
		message = strings.TrimSpace(request)
	}
	const tags = `environment_context user_instructions skill hook_prompt user_shell_command user_action
turn_aborted subagent_notification codex_internal_context`
	isInstructions := strings.HasPrefix(message, "# AGENTS.md instructions") && strings.Contains(message, "<INSTRUCTIONS>")
	injected := isInstructions || agent.OpensWithElement(message, tags)
	if injected || message == planAccepted {
		return ""
	}
	return message
}

func (r *reader) turnStarted(id string) {
	r.Asked = false
	r.SetsGoal = false
	if strings.HasPrefix(id, "external-import-turn-") {
		r.Mode = imported
	} else if r.Mode == imported {
		r.Mode = ""
	}
}

func (r *reader) request(message string) {
	if r.Mode != "" || r.Setting.Subagent {
		return
	}
	plans := r.Take(func(tool *transcript.Tool) bool { return tool.Action == transcript.ProposePlan })
	e := r.Event(transcript.Request, typed(message))
	e.MidTurn = r.Asked
	// Two requests at one depth are two ways on from one point.
	e.Follows = text.Hash(strconv.Itoa(r.Depth))[:8]
	r.Depth++
	r.Asked = true
	if !e.MidTurn {
		r.GiveUp()
	}
	if strings.TrimSpace(message) == planAccepted {
		if len(plans) == 0 {
			e.Text = planAccepted // with no plan on offer, someone typed it
		} else {
			r.Result(plans[len(plans)-1], transcript.Succeeded, "")
		}
	}
	if e.Text != "" {
		r.Emit(e)
	}
}

// goal takes the objective of /goal, which is stated again whenever its status or its budget moves.
func (r *reader) goal(goal []byte) {
	objective := field(goal, "objective")
	id := text.Hash(objective + field(goal, "createdAt"))[:8]
	if objective != "" && id != r.Goal && !r.SetsGoal {
		r.request(objective)
	}
	r.Goal = id
	r.SetsGoal = false
}

func (r *reader) review(payload []byte) {
	r.Asked = false
	r.request("/review " + field(payload, "user_facing_hint"))
	r.Mode = inReview
}

func (r *reader) reply(message, phase string) {
	e := r.Event(transcript.Reply, strings.TrimSpace(message))
	e.MidTurn = phase == "commentary"
	switch {
	case r.Mode != "" || e.Text == "":
	case e.Subagent && phase == "final_answer":
		r.Result(transcript.Tool{ID: "report", Name: "subagent", Action: transcript.Delegate}, transcript.Succeeded, e.Text)
	default:
		r.Emit(e)
	}
}

func (r *reader) propose(plan string) {
	plan = strings.TrimSpace(plan)
	title, _, _ := strings.Cut(plan, "\n")
	r.Call(transcript.Tool{
		ID:      r.Record,
		Name:    "plan",
		Action:  transcript.ProposePlan,
		Subject: strings.TrimLeft(title, "# "),
	}, plan)
}

func (r *reader) spawned(thread string) {
	if thread != "" && r.Remember(thread) {
		r.Result(transcript.Tool{ID: thread, Name: "spawn_agent", Agent: thread}, transcript.Succeeded, "")
	}
}
