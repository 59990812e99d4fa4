package audit

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

// The hashes below are a stored format, which docs/audit.md specifies.

// Link makes record the next after head, and advances head to it.
func Link(head *adminv1.Head, record *Record) {
	record.Seq = head.GetSeq() + 1
	record.Hash = chainHash(head.GetHash(), record)
	head.Seq, head.Hash = record.GetSeq(), record.GetHash()
}

// Content hashes all of a record but its place in the chain.
func Content(r *Record) string {
	content := make([]byte, 0, 1024)
	content = binary.BigEndian.AppendUint64(content, uint64(r.GetTime().AsTime().UnixMicro()))
	for _, field := range [...]string{
		r.GetKind(), r.GetPrincipal(), r.GetOriginator(), r.GetComponent(), r.GetTool(), r.GetOutcome(), r.GetCode(),
		r.GetActionId(), r.GetTraceId(), r.GetPolicyRevision(), r.GetDetailJson(), r.GetEvidenceHash(),
	} {
		content = append(binary.BigEndian.AppendUint64(content, uint64(len(field))), field...)
	}
	return hexHash(content)
}

func chainHash(previous string, r *Record) string {
	input := append(append(make([]byte, 0, 160), previous...), Content(r)...)
	return hexHash(strconv.AppendInt(input, r.GetSeq(), 10))
}

// The salt keeps anyone from confirming a guess at evidence that is gone.
func evidenceHash(r *Record) string {
	return hexHash(append(append(make([]byte, 0, 2048), r.GetEvidenceSalt()...), r.GetEvidenceJson()...))
}

func newSalt() string { return rand.Text() }

func hexHash(input []byte) string {
	sum := sha256.Sum256(input)
	var text [2 * sha256.Size]byte
	hex.Encode(text[:], sum[:])
	return string(text[:])
}
