package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/plan"
	"github.com/interlock/interlock/services/gate/internal/show"
)

func (a *app) planCommand() *cobra.Command {
	resume := a.remote("resume ID", "Follow a plan to its end", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		return a.followPlan(ctx, gate)(gate.Gate.ResumePlan(ctx, &gatev1.ResumePlanRequest{PlanId: args[0]}))
	})
	request := &gatev1.InterruptPlanRequest{}
	interrupt := a.remote("interrupt ID", "End a plan at its next step boundary", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		request.PlanId = args[0]
		return a.followPlan(ctx, gate)(gate.Gate.InterruptPlan(ctx, request))
	})
	interrupt.Flags().StringVar(&request.Reason, "reason", "", "why, for the log")
	interrupt.Flags().BoolVar(&request.Undo, "undo", false, "take the finished steps back; the plan must have undo_on_halt")
	return group("plan", "Run several steps under one contract", a.runPlanCommand(), resume, interrupt)
}

func (a *app) runPlanCommand() *cobra.Command {
	var key string
	var dryRun, detach bool
	command := a.remote("run FILE", "Check every step of a plan, run them, and report each receipt", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		request, err := plan.ReadFile(args[0])
		if err != nil {
			return err
		}
		request.IdempotencyKey, request.DryRun = cmp.Or(key, rand.Text()), dryRun
		if detach {
			return a.await(ctx, gate, 0)(gate.Gate.SubmitPlan(ctx, request))
		}
		return a.followPlan(ctx, gate)(gate.Gate.SubmitPlan(ctx, request))
	})
	command.ValidArgsFunction = nil // completes file names
	command.Flags().StringVar(&key, "key", "", "an idempotency key: a repeat with it returns the same plan")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "check the steps, and run none")
	command.Flags().BoolVar(&detach, "detach", false, "print the plan's id, and don't follow it")
	return command
}

// followPlan tells of each move as it happens, and then prints the report.
func (a *app) followPlan(ctx context.Context, gate *client.Client) func(*gatev1.ProposeResponse, error) error {
	return func(answer *gatev1.ProposeResponse, err error) error {
		id, told := answer.GetActionId(), map[string]bool{}
		if client.Pending(answer) {
			fmt.Fprintf(a.stderr, "Following plan %[1]s. It goes on if you leave; `interlock plan interrupt %[1]s` ends it.\n", show.Line(id))
		}
		for err == nil && client.Pending(answer) {
			next, failed := gate.Gate.ResumePlan(ctx, &gatev1.ResumePlanRequest{PlanId: id, Wait: durationpb.New(time.Minute), PastProgress: answer.GetPlan().GetProgress()})
			if status.Code(failed) == codes.Unavailable || next.GetCode() == gatev1.Code_CODE_AUDIT_UNAVAILABLE && next.GetPlan() == nil {
				time.Sleep(followPause) // the plan outlives a replica, and an outage
				continue
			}
			answer, err = next, failed
			for _, line := range show.PlanProgress(answer.GetPlan()) {
				if !told[line] {
					told[line] = true
					fmt.Fprintln(a.stderr, line)
				}
			}
		}
		return a.await(ctx, gate, 0)(answer, err)
	}
}
