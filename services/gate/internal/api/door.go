package api

import (
	"context"
	"runtime/debug"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/telemetry"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/pipeline"
	"github.com/interlock/interlock/services/gate/internal/trust"
)

// rightSelf marks a method that itself decides what its caller may see or do.
const rightSelf = "self"

// Door is what every call passes first: authentication, the method's right,
// and the limit on calls in flight.
type Door struct {
	parts    pipeline.Parts
	rights   map[string]string // by full method name
	inFlight [2][lanes]lane    // for agents, and for people
	opened   time.Time
	failures signInFailures

	agents    *trust.Agents
	enrolling singleflight.Group
	strangers lane // calls that wait for an issuer's keys
}

// NewDoor reads each admin method's right from its definition.
func NewDoor(parts pipeline.Parts, agents *trust.Agents) *Door {
	d := &Door{parts: parts, agents: agents, rights: map[string]string{}, opened: time.Now()}
	for _, method := range gatev1.GateService_ServiceDesc.Methods {
		d.rights["/"+gatev1.GateService_ServiceDesc.ServiceName+"/"+method.MethodName] = rightSelf
	}
	admin := adminv1.File_interlock_admin_v1_admin_proto.Services().Get(0)
	for i := range admin.Methods().Len() {
		method := admin.Methods().Get(i)
		d.rights["/"+string(admin.FullName())+"/"+string(method.Name())], _ = proto.GetExtension(method.Options(), adminv1.E_Right).(string)
	}
	return d
}

// Intercept serves both ports, after [Door.Admit].
func (d *Door) Intercept(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
	if info.FullMethod == grpc_health_v1.Health_Check_FullMethodName {
		return handle(ctx, request)
	}
	defer func() {
		if cause := recover(); cause != nil {
			d.parts.Log.ErrorContext(ctx, "a handler panicked", "method", info.FullMethod, "cause", cause, "stack", string(debug.Stack()))
			response, err = nil, status.Error(codes.Internal, "the gate went wrong; its log has the cause")
		}
	}()
	if ctx, err = d.readmit(ctx, info.FullMethod); err != nil {
		return nil, err
	}
	who := caller(ctx)
	leave, err := d.enter(ctx.Value(ticketKey{}).(*ticket), int64(proto.Size(request.(proto.Message))))
	if err != nil {
		return nil, err
	}
	defer leave()
	ctx = telemetry.Extract(ctx)
	if err = d.authorize(who, info.FullMethod); err == nil {
		response, err = handle(ctx, request)
	}
	if err = statusOf(err); status.Code(err) == codes.PermissionDenied || status.Code(err) == codes.FailedPrecondition {
		record := audit.New("admin.refusal", who.Name, audit.Fields{"method": info.FullMethod, "token": who.TokenID, "message": status.Convert(err).Message()})
		record.Outcome, record.Originator = "REFUSED", who.Originator()
		d.parts.Store.Append(record).Wait(ctx)
	}
	return response, err
}

func (d *Door) authorize(who identity.Principal, method string) error {
	if right := d.rights[method]; right != rightSelf && !d.parts.Policy.Bundle().HasRight(who, right) {
		return needsRight(who, right)
	}
	return nil
}

func needsRight(who identity.Principal, right string) error {
	if !who.Human() {
		return status.Errorf(codes.PermissionDenied, "this needs the %s right, which only a person can hold, and you are %s", right, who.Name)
	}
	return status.Errorf(codes.PermissionDenied, "this needs the %s right, which no role of %s gives here", right, who.Name)
}
