package faults

import (
	"fmt"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/interlock/interlock/e2e/harness"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
	"github.com/interlock/interlock/services/gate/client"
)

// cluster is replicas on one PostgreSQL, and two instances of the Git adapter
// on one repository. A proxy that can be cut stands in every connection between them.
type cluster struct {
	t        *testing.T
	install  *harness.Install
	postgres *testbed.Postgres
	psql     string
	database string
	seats    []*seat
	adapters [2]*adapter
}

// seat outlasts the replicas that are killed in it.
type seat struct {
	toStore *testbed.Proxy
	replica atomic.Pointer[replica]
}

// replica is one life of a gate.
type replica struct {
	*harness.Gate
	agent, approver, admin *client.Client
	// doomedFrom is set if it was killed during a fault of the store, and is when that began.
	doomedFrom time.Time
}

type adapter struct {
	*harness.Process
	address string
	front   *testbed.Proxy
}

func newCluster(t *testing.T, replicas int, limits string) *cluster {
	t.Helper()
	c := &cluster{t: t, install: harness.Init(t), postgres: testbed.PrivatePostgres(t)}
	c.psql, c.database = testbed.Program(t, "psql"), c.postgres.URL(t)
	c.install.LetCommitsStand()
	c.install.LiftBudgets()
	c.install.Edit("interlock.yaml", "policy:", "limits: "+limits+"\npolicy:")
	c.install.Edit("adapters/demo.yaml", "../demo.git", "../demo.git\n    options: {protected_branches: [main, \""+protected+"*\"]}")
	register := []string{"component", "register", "demo"}
	for i := range c.adapters {
		address := fmt.Sprint("127.0.0.1:", testbed.FreePort(t))
		c.adapters[i] = &adapter{address: address, front: testbed.NewProxy(t, "//"+address)}
		c.startAdapter(i)
		register = append(register, c.adapters[i].front.URL[len("//"):])
	}
	for i := range replicas {
		c.seats = append(c.seats, &seat{toStore: testbed.NewProxy(t, c.database)})
		c.startReplica(i)
		if i == 0 { // the others then know the component when they boot
			c.replica(0).Admin.Run(register...).Want(0)
			c.replica(0).Admin.Run("component", "promote", "demo").Want(0)
		}
	}
	return c
}

// replica counts round the seats.
func (c *cluster) replica(i int) *replica { return c.seats[i%len(c.seats)].replica.Load() }

func (c *cluster) startReplica(i int) {
	url := fmt.Sprint(c.seats[i].toStore.URL, "&application_name=replica", i)
	gate := c.install.Serve(harness.FullMode, "INTERLOCK_DATABASE_URL="+url)
	connect := func(caller harness.Caller) *client.Client {
		sdk, err := client.New(client.Options{Address: gate.GRPC, Token: caller.Token})
		harness.Must(c.t, err)
		return sdk
	}
	r := &replica{Gate: gate, agent: connect(gate.Agent), approver: connect(gate.Approver), admin: connect(gate.Admin)}
	c.t.Cleanup(r.kill)
	c.seats[i].replica.Store(r)
}

// kill hangs up first, so that no client dials a port that is no longer ours.
func (r *replica) kill() {
	r.Signal(syscall.SIGSTOP)
	for _, sdk := range []*client.Client{r.agent, r.approver, r.admin} {
		_ = sdk.Close() // it may be closed already
	}
	r.Signal(syscall.SIGKILL)
	r.Wait()
}

func (c *cluster) startAdapter(i int) {
	a, command := c.adapters[i], c.install.AdapterCommand("git", "demo", harness.FullMode)
	command.Args = append(command.Args, "--listen", a.address)
	a.Process = harness.Start(c.t, command)
	c.t.Cleanup(a.kill)
	a.AwaitLog("msg=serving")
}

func (a *adapter) kill() {
	a.Signal(syscall.SIGKILL)
	a.Wait()
}

// awaitStore returns once each replica's records are durable by the time it answers.
// Records are written in order, so none then waits in a buffer.
func (c *cluster) awaitStore() {
	c.t.Helper()
	for i := range c.seats {
		r := c.replica(i)
		harness.Await(c.t, fmt.Sprint("replica ", i, " to write again"), func() bool {
			refusal, _ := r.approver.Propose(c.t.Context(), &gatev1.ProposeRequest{Component: "demo", Tool: "probe"})
			newest, _ := r.admin.Admin.ListAudit(c.t.Context(), &adminv1.ListAuditRequest{
				Filter: &adminv1.AuditFilter{Principal: "user:approver", Kind: "refusal"}, NewestFirst: true, Limit: 1,
			})
			status, err := r.admin.Admin.Status(c.t.Context(), &adminv1.StatusRequest{})
			return len(newest.GetRecords()) == 1 && newest.GetRecords()[0].GetTraceId() == refusal.GetTraceId() && err == nil && status.GetStoreError() == ""
		})
	}
}

func (c *cluster) sql(query string) string {
	c.t.Helper()
	return harness.Run(c.t, harness.Command(nil, c.psql, "-XAtc", query, c.database)).Text()
}

// records reads the log through a replica.
func (c *cluster) records(r *replica, filter *adminv1.AuditFilter) (records []*adminv1.Record) {
	c.t.Helper()
	for past := int64(0); ; past = records[len(records)-1].GetSeq() {
		page, err := r.admin.Admin.ListAudit(c.t.Context(), &adminv1.ListAuditRequest{Filter: filter, PastSeq: past, Limit: 1000})
		harness.Must(c.t, err)
		if len(page.GetRecords()) == 0 {
			return records
		}
		records = append(records, page.GetRecords()...)
	}
}

// running returns the actions that were dispatched and have no receipt.
func (c *cluster) running(r *replica) []*gatev1.Action {
	c.t.Helper()
	states := []gatev1.ActionState{gatev1.ActionState_ACTION_STATE_EXECUTING, gatev1.ActionState_ACTION_STATE_VERIFYING}
	listed, err := r.admin.Admin.ListActions(c.t.Context(), &adminv1.ListActionsRequest{States: states})
	harness.Must(c.t, err)
	return listed.GetActions()
}
