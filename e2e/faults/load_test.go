package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

const (
	// protected starts the names of branches on which a commit needs approval.
	protected = "release/"
	// callTime is when a caller gives up on a replica, and asks the next.
	callTime = 1500 * time.Millisecond
	breather = 15 * time.Millisecond
)

// load is the agents, and what they were told.
type load struct {
	*cluster
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	reads   []read
	changes []*change
}

type read struct {
	by       *replica
	traceID  string
	answered time.Time
}

// change is one commit that an agent wants. Its name is its key and its message.
type change struct {
	name    string
	answers []*gatev1.ProposeResponse
	// relayed means that three replicas took, approved and ran it.
	relayed bool
}

func readRequest() *gatev1.ProposeRequest {
	return &gatev1.ProposeRequest{Component: "demo", Tool: "git_read_file", ArgsJson: `{"path": "README.md"}`}
}

// commitRequest adds a line, so that running it twice would commit twice.
func commitRequest(branch, name string) *gatev1.ProposeRequest {
	const args = `{"branch": %q, "message": %q, "files": [{"path": "README.md", "edits": [{"old": "# Demo", "new": "# Demo\n%[2]s"}]}]}`
	return &gatev1.ProposeRequest{Component: "demo", Tool: "git_commit", IdempotencyKey: name, ArgsJson: fmt.Sprintf(args, branch, name)}
}

func startLoad(c *cluster, seed uint64) *load {
	l := &load{cluster: c}
	l.ctx, l.cancel = context.WithCancel(c.t.Context())
	c.t.Cleanup(l.stop)
	for worker, work := range []func(seat int, branch, name string){l.read, l.read, l.read, l.commit, l.commit, l.commit, l.commit, l.relay, l.relay} {
		random := rand.New(rand.NewPCG(seed, uint64(worker+1)))
		l.workers.Go(func() {
			for n := 0; l.rest(); n++ {
				// Workers share branches, and move on: a killed adapter may leave one locked.
				work(random.IntN(len(c.seats)), fmt.Sprint("b", n/10, "-", random.IntN(4)), fmt.Sprint("change-", worker, "-", n))
			}
		})
	}
	return l
}

func (l *load) stop() {
	l.cancel()
	l.workers.Wait()
}

func (l *load) rest() (goOn bool) {
	time.Sleep(breather)
	return l.ctx.Err() == nil
}

// ask returns nil where no answer came.
func ask[In, Out, Option any](l *load, rpc func(context.Context, In, ...Option) (*Out, error), request In) *Out {
	ctx, cancel := context.WithTimeout(l.ctx, callTime)
	defer cancel()
	answer, _ := rpc(ctx, request)
	return answer
}

func (l *load) read(seat int, _, _ string) {
	r := l.replica(seat)
	if answer := ask(l, r.agent.Gate.Propose, readRequest()); answer.GetOutcome() == gatev1.Outcome_OUTCOME_OK {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.reads = append(l.reads, read{r, answer.GetTraceId(), time.Now()})
	}
}

func (l *load) newChange(name string) *change {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.changes = append(l.changes, &change{name: name})
	return l.changes[len(l.changes)-1]
}

// commit sends each change to two replicas at once, as an impatient retry does.
func (l *load) commit(seat int, branch, name string) {
	c, request := l.newChange(name), commitRequest(branch, name)
	twin := make(chan *gatev1.ProposeResponse)
	go func() { twin <- ask(l, l.replica(seat+2).agent.Gate.Propose, request) }()
	l.insist(c, seat, func(r *replica) *gatev1.ProposeResponse { return ask(l, r.agent.Gate.Propose, request) })
	c.answers = append(c.answers, <-twin)
}

// relay proposes on one replica, approves on the next and resumes on the third.
func (l *load) relay(seat int, _, name string) {
	c := l.newChange(name)
	waiting, seat := l.insist(c, seat, func(r *replica) *gatev1.ProposeResponse {
		return ask(l, r.agent.Gate.Propose, commitRequest(protected+name, name))
	})
	if waiting.GetOutcome() != gatev1.Outcome_OUTCOME_NEEDS_APPROVAL {
		return
	}
	id, desk := waiting.GetActionId(), l.replica(seat+1).approver.Admin
	shown := ask(l, desk.GetAction, &adminv1.GetActionRequest{ActionId: id})
	// An approval whose answer is lost may still count, so the agent resumes either way.
	ask(l, desk.Approve, &adminv1.ApproveRequest{ActionId: id, Digest: shown.GetAction().GetDigest()})
	last, lastSeat := l.insist(c, seat+2, func(r *replica) *gatev1.ProposeResponse {
		return ask(l, r.agent.Gate.Resume, &gatev1.ResumeRequest{ActionId: id})
	})
	c.relayed = lastSeat == seat+2 && last.GetOutcome() == gatev1.Outcome_OUTCOME_VERIFIED
}

// insist goes round the replicas until one has a lasting answer, and returns it with its seat.
func (l *load) insist(c *change, seat int, call func(*replica) *gatev1.ProposeResponse) (*gatev1.ProposeResponse, int) {
	const tries = 12
	for last := seat + tries; ; seat++ {
		answer := call(l.replica(seat))
		c.answers = append(c.answers, answer)
		passing := answer == nil || answer.GetOutcome() == gatev1.Outcome_OUTCOME_IN_PROGRESS ||
			answer.GetCode() == gatev1.Code_CODE_AUDIT_UNAVAILABLE || answer.GetCode() == gatev1.Code_CODE_ADAPTER_UNAVAILABLE
		if !passing || seat == last || !l.rest() {
			return answer, seat
		}
	}
}
