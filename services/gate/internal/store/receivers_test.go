package store_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/store"
)

func TestOnlyTheLeasesHolderMovesACursor(t *testing.T) {
	eachEngine(t, func(t *testing.T, d *database) {
		s, ctx, later := d.open(), t.Context(), time.Now().Add(time.Hour)
		fill(t, s, 3)
		must(t, s.AddReceiver(ctx, "hook"))
		fill(t, s, 3)
		must(t, s.AddReceiver(ctx, "hook"))
		c, err := s.ClaimCursor(ctx, "hook", "a", later)
		if must(t, err); c.Seq != 3 || !c.Oldest.IsZero() {
			t.Fatalf("a new cursor is %+v", c)
		}
		if _, err := s.ClaimCursor(ctx, "hook", "b", later); !errors.Is(err, store.ErrNotHolder) {
			t.Fatalf("a claim on a held lease: %v", err)
		}
		c.Seq, c.HeldUntil = 5, time.Now().Add(-time.Second)
		must(t, s.SaveCursor(ctx, "a", c))
		if taken, err := s.ClaimCursor(ctx, "hook", "b", later); err != nil || taken.Seq != 5 {
			t.Fatalf("a claim on a lapsed lease: %+v, %v", taken, err)
		}
		if err := s.SaveCursor(ctx, "a", c); !errors.Is(err, store.ErrNotHolder) {
			t.Fatalf("a save by the former holder: %v", err)
		}
	})
}

func TestOnlyAReceiverThatNobodyServesIsForgotten(t *testing.T) {
	eachEngine(t, func(t *testing.T, d *database) {
		s, ctx := d.open(), t.Context()
		for _, name := range []string{"held", "mine", "removed"} {
			must(t, s.AddReceiver(ctx, name))
		}
		_, err := s.ClaimCursor(ctx, "held", "a", time.Now().Add(time.Hour))
		must(t, err)
		must(t, s.ForgetReceivers(ctx, time.Now().Add(time.Minute), []string{"mine"}))
		left, err := s.Cursors(ctx)
		if must(t, err); len(left) != 2 || left[1].Receiver != "mine" || len(allRecords(t, s, &adminv1.AuditFilter{Kind: "notification.forget"})) != 1 {
			t.Errorf("left: %+v", left)
		}
	})
}

// With -v it prints what following costs.
func TestFollowingALogOfReadsMissesNothing(t *testing.T) {
	eachEngine(t, func(t *testing.T, d *database) {
		const size, dense = 200_000, 450 // the first records fill more than two pages
		s := d.open()
		d.run(fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %[1]d)
			INSERT INTO audit_log SELECT i, 0, CASE WHEN i <= %[2]d OR i %% 1000 = 0 THEN 'request' WHEN i %% 1000 = 1 THEN 'refusal' ELSE 'read' END,
			'agent:demo', '', 'demo', 'git_read_file', 'ALLOWED', '', '', '%032[3]d', '%064[3]d', '{"token":"0123456789ab"}', '%064[3]d', '%064[3]d' FROM n;
			UPDATE head SET seq = %[1]d`, size, dense, 0))
		found, after, start := 0, int64(0), time.Now()
		for more := true; more; {
			records, reached, goesOn, err := s.Following(t.Context(), after, []string{"request", "refusal", "receipt", "stop"})
			must(t, err)
			found, after, more = found+len(records), reached, goesOn
		}
		scan, start := time.Since(start), time.Now()
		for range 200 {
			_, _, _, err := s.Following(t.Context(), after, []string{"request"})
			must(t, err)
		}
		t.Logf("%v for %d records; %v for a look at the head", scan, size, time.Since(start)/200)
		if found != dense+size/1000 || after != size {
			t.Errorf("found %d, and reached %d", found, after)
		}
	})
}
