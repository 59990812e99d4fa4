package policy

import (
	"errors"
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

const maxApprovers = 10

// member is one element of deny, deny_change or require_approval.
type member struct {
	finding           *gatev1.Finding
	approvers         int
	excludeOriginator bool
}

func readMember(set string, term *ast.Term) (member, error) {
	m := member{finding: &gatev1.Finding{Id: text(term.Get(ast.InternedTerm("id"))), Message: text(term.Get(ast.InternedTerm("message")))}}
	m.finding.Asks = set == setRequireApproval
	object, ok := term.Value.(ast.Object)
	if !ok || m.finding.GetId() == "" || m.finding.GetMessage() == "" {
		return m, errors.New(`each member must be {"id": ..., "message": ...}, with text in both`)
	}
	for _, key := range object.Keys() {
		if err := checkMemberKey(set, text(key)); err != nil {
			return m, err
		}
	}
	if count := object.Get(ast.InternedTerm("approvers")); count != nil {
		number, _ := count.Value.(ast.Number)
		if m.approvers, ok = number.Int(); !ok || m.approvers < 1 || m.approvers > maxApprovers {
			return m, fmt.Errorf("approvers must be a whole number from 1 to %d", maxApprovers)
		}
	}
	if flag := object.Get(ast.InternedTerm("exclude_originator")); flag != nil {
		exclude, ok := flag.Value.(ast.Boolean)
		if m.excludeOriginator = bool(exclude); !ok {
			return m, errors.New("exclude_originator must be true or false")
		}
	}
	return m, nil
}

func checkMemberKey(set, key string) error {
	if key == "id" || key == "message" || (key == "approvers" || key == "exclude_originator") && set == setRequireApproval {
		return nil
	}
	return fmt.Errorf("unknown key %q; a member has id and message, and in require_approval may have approvers and exclude_originator", key)
}
