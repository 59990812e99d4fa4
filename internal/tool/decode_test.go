package tool_test

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
)

const maxDepth = 64

func lookup(t testing.TB, name string) tool.Row {
	t.Helper()
	row, known := table.Lookup(name)
	if !known {
		t.Fatalf("no tool %s", name)
	}
	return row
}

func TestSlipsWithOneMeaningAreAccepted(t *testing.T) {
	for _, c := range []struct{ tool, text, want string }{
		{"git_log", `{"limit":"3"}`, `{"limit":3}`},
		{"git_log", `{"limit":3.0}`, `{"limit":3}`},
		{"git_log", `{"limit":null,"ref":null}`, `{}`},
		{"git_log", ``, `{}`},
		{"git_log", " null\n", `{}`},
		{"git_grep", `{"ignoreCase":"true", "pattern":"\u0061"}`, `{"pattern":"a","ignore_case":true}`},
		{"git_commit", `{"branch":"b","message":"m","files":null}`, `{"branch":"b","message":"m"}`},
		{"git_commit", commitOf(`{"path":"a","content":"","delete":false,"edits":[]}`), commitOf(`{"path":"a","content":""}`)},
	} {
		args, err := lookup(t, c.tool).Decode(c.text, maxDepth)
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
		} else if got := tool.Canonical(args); got != c.want {
			t.Errorf("%s: got %s, want %s", c.text, got, c.want)
		}
	}
}

func TestBadArgumentsGetAMessageNamingTheField(t *testing.T) {
	for _, c := range []struct{ tool, text, want string }{
		{"git_log", `{"allNamespaces":true}`, "allNamespaces: unknown field; the fields here are ref, path, limit, cursor"},
		{"git_log", `{"Ref":"a"}`, "Ref: unknown field"},
		{"git_log", `{"nope":null}`, "nope: unknown field"},
		{"git_log", `{"":1}`, `"": unknown field`},
		{"git_log", `{"a\nb":1}`, `"a\nb": unknown field`},
		{"git_log", `{"ref":"a","ref":"b"}`, "ref: given twice"},
		{"git_log", `{"ref":null,"ref":"b"}`, "ref: given twice"},
		{"git_grep", `{"ignore_case":true,"ignoreCase":false}`, "ignoreCase: given twice"},
		{"git_log", `{"ref":3}`, "ref: must be a string"},
		{"git_log", `{"ref":["a"]}`, "ref: must be a string"},
		{"git_log", `{"limit":1.5}`, "limit: must be a whole number"},
		{"git_log", `{"limit":-1}`, "limit: must be a whole number"},
		{"git_log", `{"limit":4294967297}`, "limit: must be a whole number"},
		{"git_log", `{"limit":1001}`, "limit: "},
		{"git_grep", `{"ignore_case":1}`, "ignore_case: must be true or false"},
		{"git_log", `{"ref":"a`, "ref: not valid JSON"},
		{"git_log", `{"ref":'a'}`, "ref: not valid JSON"},
		{"git_log", "{\"ref\":\"\xff\"}", "ref: not valid JSON"},
		{"git_log", `{"ref":"\ud800"}`, "ref: not valid JSON"},
		{"git_log", `{`, "arguments: not valid JSON"},
		{"git_log", `[]`, "arguments: must be a JSON object"},
		{"git_log", `{} {"ref":"a"}`, "arguments: there is more text"},
		{"git_read_file", ``, "path: value is required"},
		{"git_commit", `{"files":{}}`, "files: must be a list"},
		{"git_commit", `{"files":[`, "files"},
		{"git_commit", commitOf(`null`), "files[0]: must be a JSON object"},
		{"git_commit", commitOf(`{"path":"a","delete":true},{"mode":1}`), "files[1].mode: unknown field"},
		{"git_commit", commitOf(`{"path":"a","edits":[{"new":"x"}]}`), "files[0].edits[0].old: value is required"},
		{"git_commit", commitOf(`{"path":"a","content":"x","delete":true}`), "files[0]: only one of"},
	} {
		if args, err := lookup(t, c.tool).Decode(c.text, maxDepth); args != nil || err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestEveryMissingFieldOfASmallCallIsNamedAtOnce(t *testing.T) {
	_, err := lookup(t, "git_commit").Decode(`{}`, maxDepth)
	if err == nil || err.Error() != "branch: value is required; message: value is required" {
		t.Error(err)
	}
}

func TestLargeCallIsRefusedAtItsFirstViolation(t *testing.T) {
	_, err := lookup(t, "git_commit").Decode(`{"base":"`+strings.Repeat("a", 5000)+`"}`, maxDepth)
	if err == nil || err.Error() != "branch: value is required" {
		t.Error(err)
	}
}

func TestNestingIsRefusedOnlyPastTheLimit(t *testing.T) {
	row, text := lookup(t, "git_commit"), commitOf(`{"path":"a","edits":[{"old":"x"}]}`)
	if _, err := row.Decode(text, 5); err != nil {
		t.Error(err)
	}
	if _, err := row.Decode(text, 4); err == nil || err.Error() != "files[0].edits[0]: nested more than 4 levels deep" {
		t.Error(err)
	}
}

func TestMessagesStayShortWhateverTheArguments(t *testing.T) {
	for _, text := range []string{
		`{"` + strings.Repeat("0", 1<<20) + `":1}`,
		`{"` + strings.Repeat("k", 1<<20) + `":1}`,
		commitOf(strings.Repeat("{},", 100) + "{}"),
		commitOf(strings.Repeat("{},", 10_000) + "{}"),
	} {
		if _, err := lookup(t, "git_commit").Decode(text, maxDepth); err == nil || len(err.Error()) > 512 {
			t.Errorf("%.20s: got %.600v", text, err)
		}
	}
}

func TestIntegersAbove2To53StayExact(t *testing.T) {
	row := tool.Row{Args: (*wrapperspb.Int64Value)(nil)}
	for _, number := range []string{"9007199254740993", "9223372036854775807", "-9223372036854775808"} {
		for _, spelling := range []string{number, `"` + number + `"`, number + ".0"} {
			args, err := row.Decode(`{"value":`+spelling+`}`, maxDepth)
			if err != nil || tool.Canonical(args) != `{"value":`+number+`}` {
				t.Errorf("%s: got %v, %v", spelling, args, err)
			}
		}
	}
	if args, err := row.Decode(`{"value":9223372036854775808}`, maxDepth); err == nil {
		t.Errorf("an overflow became %v", args)
	}
}

func TestSecondMemberOfAOneofIsRefusedInsteadOfWinning(t *testing.T) {
	row := tool.Row{Args: (*structpb.Value)(nil)}
	if _, err := row.Decode(`{"string_value":"a","bool_value":null}`, maxDepth); err != nil {
		t.Error(err)
	}
	_, err := row.Decode(`{"string_value":"a","bool_value":true}`, maxDepth)
	if err == nil || err.Error() != "bool_value: can't be given together with string_value" {
		t.Error(err)
	}
}
