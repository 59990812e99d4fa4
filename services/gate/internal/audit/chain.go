package audit

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

// The hashes below are a stored format, which docs/audit.md specifies.

// Link makes record the next after head, and advances head to it.
func Link(head *adminv1.Head, record *Record) {
	record.Seq = head.GetSeq() + 1
	record.Hash = chainHash(head.GetHash(), contentHash(record))
	head.Seq, head.Hash = record.GetSeq(), record.GetHash()
}

func contentHash(r *Record) [sha256.Size]byte {
	content := make([]byte, 0, 1024)
	content = binary.BigEndian.AppendUint64(content, uint64(r.GetSeq())) //nolint:gosec // two's complement is meant
	content = binary.BigEndian.AppendUint64(content, uint64(r.GetTime().AsTime().UnixMicro()))
	for _, field := range [...]string{
		r.GetKind(), r.GetPrincipal(), r.GetComponent(), r.GetTool(), r.GetOutcome(), r.GetCode(),
		r.GetActionId(), r.GetTraceId(), r.GetPolicyRevision(), r.GetDetailJson(), r.GetEvidenceHash(),
	} {
		content = append(binary.BigEndian.AppendUint64(content, uint64(len(field))), field...)
	}
	return sha256.Sum256(content)
}

func chainHash(previous string, content [sha256.Size]byte) string {
	input := append(make([]byte, 0, 128), previous...)
	return hexHash(hex.AppendEncode(input, content[:]))
}

// The salt keeps anyone from confirming a guess at evidence that is gone.
func evidenceHash(r *Record) string {
	return hexHash(append(append(make([]byte, 0, 512), r.GetEvidenceSalt()...), r.GetEvidenceJson()...))
}

func newSalt() string { return rand.Text() }

func hexHash(input []byte) string {
	sum := sha256.Sum256(input)
	return hex.EncodeToString(sum[:])
}
