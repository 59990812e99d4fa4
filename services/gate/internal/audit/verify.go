package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

// Break is the first place at which the log is not as it was written.
type Break struct {
	Seq     int64
	Problem string
}

func (b *Break) Error() string {
	return fmt.Sprintf("the audit log is broken at record %d: %s", b.Seq, b.Problem)
}

// Verification says what to verify. It needs the log, files, or both.
type Verification struct {
	// Files come before the log, oldest first.
	Files []Part
	Log   Source
	// Checkpoints must have had their signatures checked.
	Checkpoints []*adminv1.Checkpoint
	Progress    func(done, total int64)
}

// Verified is what a verification went through.
type Verified struct {
	// After is the record before the first one.
	After  int64
	Head   *adminv1.Head
	Purged int64
}

// Verify recomputes the live log's chain, and returns the head that it reached.
func Verify(ctx context.Context, read Source) (*adminv1.Head, error) {
	verified, err := Verification{Log: read}.Run(ctx)
	return verified.Head, err
}

// pin is a hash that a record must have, and who says so.
type pin struct{ hash, by string }

type verifier struct {
	Verified
	pins   map[int64][]pin
	purges purges
	// archived is where the live log starts, until a record of that archiving is met.
	archived *adminv1.Head
}

// Run holds one page in memory at a time. The error is a [*Break] if the log was tampered with.
func (job Verification) Run(ctx context.Context) (_ Verified, err error) {
	v := &verifier{pins: map[int64][]pin{}, purges: purges{parts: job.Files}}
	var stored *adminv1.Head
	if job.Log != nil {
		if stored, v.archived, err = job.Log.ends(ctx); err != nil {
			return Verified{}, err
		}
		v.expect(stored.GetSeq(), stored.GetHash(), "the store's head")
		v.purges.parts = append(slices.Clone(job.Files), job.Log.Part)
		if len(job.Files) == 0 {
			v.begin(v.archived.GetSeq(), v.archived.GetHash())
		}
	}
	for _, checkpoint := range job.Checkpoints {
		by := "the checkpoint of " + checkpoint.GetTime().AsTime().Format("2006-01-02T15:04:05Z")
		v.expect(checkpoint.GetHead().GetSeq(), checkpoint.GetHead().GetHash(), by)
		for _, record := range checkpoint.GetRecords() {
			v.expect(record.GetSeq(), record.GetHash(), by)
		}
	}
	for _, file := range job.Files {
		if err := v.walk(ctx, file, 0, stored, job.Progress); err != nil {
			return Verified{}, err
		}
	}
	// A purge that is made meanwhile counts only once the walk has reached its record.
	for from := int64(-1); job.Log != nil && from < v.Head.GetSeq() && (from < 0 || v.Head.GetSeq() < v.purges.last); {
		from = v.Head.GetSeq()
		if err := v.walk(ctx, job.Log.Part, from, stored, job.Progress); err != nil {
			return Verified{}, err
		}
	}
	return v.Verified, v.finish()
}

func (v *verifier) expect(seq int64, hash, by string) {
	if seq > 0 {
		v.pins[seq] = append(v.pins[seq], pin{hash, by})
	}
}

func (v *verifier) begin(seq int64, hash string) {
	v.After, v.Head = seq, &adminv1.Head{Seq: seq, Hash: hash}
}

func (v *verifier) walk(ctx context.Context, part Part, pastSeq int64, end *adminv1.Head, progress func(done, total int64)) error {
	for record, err := range part(ctx, "", pastSeq) {
		if err != nil {
			return err
		}
		if v.Head == nil && record.GetPreviousHash() != "" {
			v.begin(record.GetSeq()-1, record.GetPreviousHash())
		} else if v.Head == nil {
			v.begin(0, "")
		}
		if err := v.check(ctx, record); err != nil {
			return err
		}
		v.Head.Seq, v.Head.Hash = record.GetSeq(), record.GetHash()
		if progress != nil && (record.GetSeq()%1024 == 0 || record.GetSeq() == end.GetSeq()) {
			progress(record.GetSeq(), end.GetSeq())
		}
	}
	return nil
}

func (v *verifier) check(ctx context.Context, record *Record) error {
	seq := v.Head.GetSeq() + 1
	if record.GetSeq() != seq {
		return &Break{seq, fmt.Sprintf("it was removed or moved; the next one is record %d", record.GetSeq())}
	}
	if err := checkHashes(record, v.Head.GetHash()); err != nil {
		return err
	}
	if pins, pinned := v.pins[seq]; pinned {
		for _, p := range pins {
			if p.hash != record.GetHash() {
				return &Break{seq, "it or an earlier record was rewritten; " + p.by + " has another hash"}
			}
		}
		delete(v.pins, seq)
	}
	if record.GetKind() == kindArchive && record.GetDetailJson() == archiveDetail(v.archived) {
		v.archived = nil
	}
	if record.GetEvidenceHash() == "" || hasEvidence(record) {
		return nil
	}
	if purged, err := v.purges.cover(ctx, record); err != nil {
		return err
	} else if !purged {
		return &Break{seq, "its evidence was removed, and no purge accounts for that"}
	}
	v.Purged++
	return nil
}

func checkHashes(record *Record, previous string) error {
	switch {
	case record.GetHash() != chainHash(previous, record):
		return &Break{record.GetSeq(), "it was edited or moved; its hash doesn't match"}
	case hasEvidence(record) && record.GetEvidenceHash() != evidenceHash(record):
		return &Break{record.GetSeq(), "its evidence was edited"}
	}
	return nil
}

func hasEvidence(r *Record) bool { return r.GetEvidenceSalt() != "" || r.GetEvidenceJson() != "" }

// finish fails on whatever was expected and never met.
func (v *verifier) finish() error {
	switch unmet := slices.Sorted(maps.Keys(v.pins)); {
	case len(unmet) > 0 && unmet[0] > v.Head.GetSeq():
		return &Break{v.Head.GetSeq() + 1, fmt.Sprintf("it was removed; %s shows that the log reached record %d", v.pins[unmet[0]][0].by, unmet[0])}
	case len(unmet) > 0:
		return fmt.Errorf("%s is about record %d, which was archived; give the archives from there on with --archive", v.pins[unmet[0]][0].by, unmet[0])
	case v.Head.GetSeq() < v.purges.last:
		return &Break{v.Head.GetSeq() + 1, "it was removed"}
	case v.After > 0 && v.After == v.archived.GetSeq():
		return &Break{v.After, "the log starts after it, but no record tells of archiving it"}
	}
	return nil
}
