// Package faults breaks real replicas, adapters and PostgreSQL under load, and
// then checks the log against real git.
package faults

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
)

var (
	faultCount = flag.Int("faults", 15, "how many faults to inject, at least")
	faultSeed  = flag.Uint64("seed", 1, "fixes the faults and their lengths, though not what they interrupt; 0 picks one")
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestGuaranteesHoldThroughFaults(t *testing.T) {
	t.Parallel()
	seed := *faultSeed
	if seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("make test-faults SEED=%d FAULTS=%d", seed, *faultCount)
	c := newCluster(t, 3, "{adapter_time: 1s, verify_time: 2s}")
	load := startLoad(c, seed)
	storm := newStorm(c, seed)
	for storm.total < *faultCount {
		storm.round()
	}
	load.stop()
	t.Logf("%d faults: %v", storm.total, storm.counts)

	after := readAftermath(c)
	after.checkCommits()
	after.checkReceipts()
	after.checkAnswers(load.changes, storm.total)
	after.checkReads(load.reads, storm.total)
	t.Log(c.replica(0).Admin.Run("audit", "verify").Want(0, "whole").Text())
	c.install.Git("fsck", "--strict", "--no-dangling")
	t.Logf("with indexes, %s bytes a record and %s more an action",
		c.sql("SELECT (pg_total_relation_size('audit_log') + pg_total_relation_size('evidence')) / count(*) FROM audit_log"),
		c.sql("SELECT (pg_total_relation_size('actions') + pg_total_relation_size('action_keys')) / count(*) FROM actions"))
}
