package show

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
)

// Records prints records that were read newest first, with the newest last.
func (p Printer) Records(records []*adminv1.Record) {
	var rows [][]string
	for _, r := range slices.Backward(records) {
		rows = append(rows, []string{
			strconv.FormatInt(r.GetSeq(), 10), Time(r.GetTime()), r.GetKind(), actor(r.GetPrincipal(), r.GetOriginator()), r.GetComponent(), r.GetTool(),
			strings.TrimSpace(r.GetOutcome() + " " + r.GetCode()), r.GetActionId(),
		})
	}
	p.Table("records", []string{"SEQ", "TIME", "KIND", "PRINCIPAL", "COMPONENT", "TOOL", "OUTCOME", "ACTION"}, rows)
}

// Verified says what a verification has shown, and what it has not.
func (p Printer) Verified(v audit.Verified, checkpoints int) {
	p.Say("The audit log is whole: %d records, ending in %s.", v.Head.GetSeq()-v.After, v.Head.GetHash())
	if v.After > 0 {
		p.Say("Records 1 to %d were archived, and not checked.", v.After)
	}
	if v.Purged > 0 {
		p.Say("The evidence of %d records was purged, as the log says.", v.Purged)
	}
	if checkpoints > 0 {
		p.Say("It agrees with every checkpoint given (%d).", checkpoints)
	}
}

// Pack tells the story in an evidence pack that has been verified.
func (p Printer) Pack(pack *adminv1.Checkpoint) {
	p.Say("The pack is as the gate signed it at %s, when the log had %d records.", Time(pack.GetTime()), pack.GetHead().GetSeq())
	p.Field("Action", pack.GetActionId())
	var evidence struct {
		Args    jsontext.Value `json:"args"`
		Reason  string         `json:"reason"`
		Preview struct {
			Summary       string `json:"summary"`
			Diff          string `json:"diff"`
			DiffTruncated bool   `json:"diff_truncated"`
		} `json:"preview"`
	}
	for _, r := range pack.GetRecords() {
		p.Field(r.GetKind(), strings.TrimSpace(Time(r.GetTime())+"  "+actor(r.GetPrincipal(), r.GetOriginator())+"  "+r.GetOutcome()+" "+r.GetCode()))
		if r.GetKind() == "request" || r.GetKind() == "dispatch" {
			p.Field("  under", "policy "+r.GetPolicyRevision())
			_ = json.Unmarshal([]byte(r.GetEvidenceJson()), &evidence) // it is empty after a purge
		}
	}
	p.Field("Call", pack.GetRecords()[0].GetTool()+" on "+pack.GetRecords()[0].GetComponent())
	p.proposersWords("Reason", evidence.Reason)
	p.Field("Arguments", shortArguments(string(evidence.Args)))
	p.Field("Change", evidence.Preview.Summary)
	p.block(evidence.Preview.Diff, diffColour)
	p.warnIfCut(evidence.Preview.DiffTruncated)
}
