package server

import (
	"maps"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"google.golang.org/protobuf/types/known/timestamppb"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

func TestLeaseGaugesGiveTheWorstOfEachSystemAndUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		held := func(age, left time.Duration) *adapterv1.Lease {
			return &adapterv1.Lease{Use: "read", Issued: timestamppb.New(time.Now().Add(-age)), Expires: timestamppb.New(time.Now().Add(left))}
		}
		promoted := &adminv1.Component{System: "postgres", Promoted: true}
		statuses := []*adminv1.ComponentStatus{
			{Component: promoted, Leases: []*adapterv1.Lease{held(time.Minute, time.Hour), {Use: "write", Problem: "no answer"}}},
			{Component: promoted, Leases: []*adapterv1.Lease{held(time.Second, time.Second)}},
			{Component: promoted, Leases: []*adapterv1.Lease{{Use: "read"}}}, // its first is on the way
			{Component: &adminv1.Component{System: "postgres"}, Leases: []*adapterv1.Lease{held(time.Hour, 0)}},
		}
		got := map[string]float64{}
		as := func(name string) report {
			return func(value float64, labels ...attribute.KeyValue) { got[name+" "+labels[1].Value.AsString()] = value }
		}
		reportLeases(statuses, leaseAge, math.Max, as("age"))
		reportLeases(statuses, leaseRemaining, math.Min, as("left"))
		if !maps.Equal(got, map[string]float64{"age read": 60, "left read": 1, "left write": 0}) {
			t.Errorf("got %v", got)
		}
	})
}
