package gatetest

import (
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// Approve approves an answer's action, with the digest that an auditor sees.
func (c *Caller) Approve(answer Answer) error {
	digest := c.replica.As(Auditor).Action(answer.GetActionId()).GetDigest()
	_, err := c.Admin.Approve(c.Context(), &adminv1.ApproveRequest{ActionId: answer.GetActionId(), Digest: digest})
	return err
}

// Approved has the agent propose a change, and the approver approve it.
func (w *World) Approved(request *gatev1.ProposeRequest) Answer {
	w.T.Helper()
	answer := w.As(Agent).Send(request).Is("NEEDS_APPROVAL")
	w.Must(w.As(Approver).Approve(answer))
	return answer
}

// Resume continues an answer's action, without waiting.
func (c *Caller) Resume(answer Answer) Answer {
	c.replica.world.T.Helper()
	return c.Answer(c.Gate.Resume(c.Context(), &gatev1.ResumeRequest{ActionId: answer.GetActionId()}))
}

// Undo proposes to take an answer's action back.
func (c *Caller) Undo(answer Answer) Answer {
	c.replica.world.T.Helper()
	return c.Answer(c.Gate.Undo(c.Context(), &gatev1.UndoRequest{ActionId: answer.GetActionId()}))
}

// Do runs the interlock command, which must succeed, and returns what it printed.
func (c *Caller) Do(args ...string) string {
	t := c.replica.world.T
	t.Helper()
	code, output := c.CLI("", args...)
	if code != 0 {
		t.Fatalf("interlock %v ended with %d:\n%s", args, code, output)
	}
	return output
}

// Fails runs the interlock command, which must end in an error with this text.
func (c *Caller) Fails(text string, args ...string) {
	w := c.replica.world
	w.T.Helper()
	code, output := c.CLI("", args...)
	if w.Contains(output, text); code != 1 {
		w.T.Fatalf("interlock %v ended with %d", args, code)
	}
}

// WantApplies ends the test unless the adapter was asked for exactly this many changes.
func (w *World) WantApplies(count int) {
	w.T.Helper()
	if got := w.Adapter.Calls("Apply"); got != count {
		w.T.Fatalf("the adapter saw %d applies, want %d", got, count)
	}
}

// Session has the caller open a session for the agent, and returns its connection and its id.
func (c *Caller) Session(scope *adminv1.SessionScope) (*Caller, string) {
	c.replica.world.T.Helper()
	opened, err := c.Admin.OpenSession(c.Context(), &adminv1.OpenSessionRequest{Agent: Agent, Scope: scope})
	c.replica.world.Must(err)
	return c.replica.WithToken(opened.GetSecret()), opened.GetSession().GetName()
}
