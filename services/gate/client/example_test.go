package client_test

import (
	"context"
	"fmt"
	"os"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/client"
)

// This reads a file from a starter install, and is refused a change to it.
func Example() {
	gate, err := client.New(client.Options{Address: os.Getenv("INTERLOCK_ADDRESS"), Token: os.Getenv("INTERLOCK_TOKEN")})
	if err != nil {
		panic(err)
	}
	defer gate.Close() //nolint:errcheck // every call has ended

	for _, request := range []*gatev1.ProposeRequest{
		{Component: "demo", Tool: "git_read_file", ArgsJson: `{"path": "README.md"}`},
		{Component: "demo", Tool: "git_delete_branch", ArgsJson: `{"branch": "main"}`},
	} {
		answer, err := gate.Propose(context.Background(), request)
		if err != nil {
			panic(err) // no answer arrived; a refusal is not an error
		}
		if answer.GetOutcome() == gatev1.Outcome_OUTCOME_OK {
			fmt.Println(request.GetTool(), "was answered")
		} else {
			fmt.Println(request.GetTool(), answer.GetOutcome(), answer.GetCode())
		}
	}
	// Output:
	// git_read_file was answered
	// git_delete_branch OUTCOME_REFUSED CODE_WRITE_FLOOR
}
