package audit

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

// Sign makes a checkpoint or, given an action, its evidence pack. The key is in
// a file, so that no right in the database is enough to forge one.
func Sign(ctx context.Context, read Source, keyFile, actionID string) (*adminv1.SignCheckpointResponse, error) {
	key, err := readKey[ed25519.PrivateKey](keyFile, "private", x509.ParsePKCS8PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("audit.signing_key_file: %w", err)
	}
	checkpoint := &adminv1.Checkpoint{ActionId: actionID, Time: timestamppb.Now()}
	if actionID != "" {
		if checkpoint.Records, err = read.recordsOf(ctx, actionID); err != nil {
			return nil, err
		}
	}
	if checkpoint.Head, _, err = read.ends(ctx); err != nil {
		return nil, err
	}
	checkpoint.Signature = ed25519.Sign(key, signedText(checkpoint))
	public := PublicKey(key.Public().(ed25519.PublicKey))
	return &adminv1.SignCheckpointResponse{Checkpoint: checkpoint, PublicKey: public}, public.Check(checkpoint)
}

func (read Source) recordsOf(ctx context.Context, actionID string) (records []*Record, _ error) {
	request := &adminv1.ListAuditRequest{Filter: &adminv1.AuditFilter{ActionId: actionID}, Limit: MaxPage, WithEvidence: true}
	for page, err := range read.Pages(ctx, request) {
		if err != nil {
			return nil, err
		}
		for _, record := range page.GetRecords() {
			before, err := read(ctx, &adminv1.ListAuditRequest{NewestFirst: true, PastSeq: record.GetSeq(), Limit: 1})
			if err != nil {
				return nil, err
			}
			if len(before.GetRecords()) > 0 {
				record.PreviousHash = before.GetRecords()[0].GetHash()
			}
			records = append(records, record)
		}
	}
	switch {
	case len(records) == 0:
		return nil, fmt.Errorf("the log has no record of an action %s", Name(actionID))
	case !slices.Contains([]string{"request", "dispatch", "plan.submit"}, records[0].GetKind()):
		return nil, fmt.Errorf("the first records of action %s were archived, so its pack would not be whole", Name(actionID))
	}
	return records, nil
}

// signedText is a stored format, which docs/audit.md specifies.
func signedText(c *adminv1.Checkpoint) []byte {
	text := fmt.Appendf(nil, "interlock checkpoint 1\n%d %q %d %q\n", c.GetHead().GetSeq(), c.GetHead().GetHash(), c.GetTime().AsTime().UnixMicro(), c.GetActionId())
	for _, record := range c.GetRecords() {
		text = fmt.Appendf(text, "%q %t\n", record.GetHash(), hasEvidence(record))
	}
	return text
}

// Check verifies a checkpoint's signature, and that its records are the ones that were signed.
func (k PublicKey) Check(checkpoint *adminv1.Checkpoint) error {
	if len(k) != ed25519.PublicKeySize || !ed25519.Verify(ed25519.PublicKey(k), signedText(checkpoint), checkpoint.GetSignature()) {
		return errors.New("its signature doesn't hold: it was edited, or signed with another key")
	}
	for _, record := range checkpoint.GetRecords() {
		if err := checkHashes(record, record.GetPreviousHash()); err != nil {
			return err
		}
	}
	return nil
}
