package retention

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// Progress returns what to tell how far one stage of a job is.
type Progress func(doing string) func(done, total int64)

// Archive moves the start of the log, up to its first record that isn't before
// a time, into a new file. It deletes nothing until that file is durable and
// verifies together with the rest of the log.
func Archive(ctx context.Context, s *store.Store, by string, before time.Time, path string, progress Progress) (after int64, through *adminv1.Head, err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) //nolint:gosec // the operator names the file
	if err != nil {
		return 0, nil, err
	}
	through, err = write(ctx, s, file, before, progress("Writing"))
	if err == nil {
		err = checkDelivered(ctx, s, through.GetSeq())
	}
	var verified audit.Verified
	if err = errors.Join(err, file.Sync(), file.Close(), syncFolder(filepath.Dir(path))); err == nil {
		verified, err = audit.Verification{Files: []audit.Part{audit.File(path)}, Log: s.ListAudit, Progress: progress("Verifying")}.Run(ctx)
	}
	if err != nil {
		return 0, nil, errors.Join(err, os.Remove(path))
	}
	if err := s.Archive(ctx, by, verified.After, through, progress("Deleting")); err != nil {
		return 0, nil, fmt.Errorf("%s is written, so keep it; but its records were not all removed from the store, which takes the role that owns the tables: %w", path, err)
	}
	return verified.After, through, nil
}

func write(ctx context.Context, s *store.Store, file *os.File, before time.Time, progress func(done, total int64)) (through *adminv1.Head, _ error) {
	latest, err := s.ListAudit(ctx, &adminv1.ListAuditRequest{NewestFirst: true, Limit: 1})
	if err != nil {
		return nil, err
	}
	out, end := bufio.NewWriter(file), latest.GetHead().GetSeq()
	defer progress(end, end)
	for record, err := range audit.Source(s.ListAudit).Part(ctx, "", 0) {
		if err != nil {
			return nil, err
		}
		if !record.GetTime().AsTime().Before(before) {
			break
		}
		line, err := protojson.MarshalOptions{}.MarshalAppend(out.AvailableBuffer(), record)
		if err != nil {
			return nil, err
		}
		_, _ = out.Write(append(line, '\n')) // Flush has the error
		through = &adminv1.Head{Seq: record.GetSeq(), Hash: record.GetHash()}
		progress(record.GetSeq(), end)
	}
	if through == nil {
		return nil, errors.New("the log has no record from before that time")
	}
	return through, out.Flush()
}

// checkDelivered needs no lock: cursors only move on, and a new one starts at the head.
func checkDelivered(ctx context.Context, s *store.Store, through int64) error {
	cursors, err := s.Cursors(ctx)
	for _, c := range cursors {
		if c.Seq < through {
			return fmt.Errorf("notifications to %s have only reached record %d, and this would archive up to %d; let the receiver catch up, or give an earlier time", c.Receiver, c.Seq, through)
		}
	}
	return err
}

func syncFolder(path string) error {
	folder, err := os.Open(path) //nolint:gosec // the archive's own folder
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
