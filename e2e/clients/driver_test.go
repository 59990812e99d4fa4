package clients

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/interlock/interlock/e2e/harness"
)

// driver is a program that holds one client. It reads a step on each line, and writes a reply for each.
type driver struct {
	t              testing.TB
	steps, replies *os.File
	decoder        *json.Decoder
}

type reply struct {
	// Text is what the client would give a model.
	Text     string
	Failed   bool
	TraceID  string `json:"trace_id"`
	UndoTool string `json:"undo_tool"`
	// Error is the name of a gRPC status, or why no client could be made. It ends the driver.
	Error             string
	Anthropic, OpenAI any
	MedianMS          float64 `json:"median_ms"`
}

func startDriver(t testing.TB, client installed, env []string) *driver {
	t.Helper()
	stdin, steps, err := os.Pipe()
	harness.Must(t, err)
	replies, stdout, err := os.Pipe()
	harness.Must(t, err)
	command := harness.Command(env, client.driver[0], client.driver[1:]...)
	command.Stdin, command.Stdout, command.Stderr = stdin, stdout, t.Output()
	harness.Must(t, command.Start())
	harness.Must(t, stdout.Close())
	t.Cleanup(func() {
		_ = command.Process.Kill() // it may have ended
		_ = command.Wait()
		for _, file := range []*os.File{stdin, steps, replies} {
			harness.Must(t, file.Close())
		}
	})
	return &driver{t, steps, replies, json.NewDecoder(replies)}
}

func (d *driver) send(step string) {
	d.t.Helper()
	_, err := fmt.Fprintln(d.steps, step)
	harness.Must(d.t, err)
}

func (d *driver) receive() (r reply) {
	d.t.Helper()
	harness.Must(d.t, d.replies.SetReadDeadline(time.Now().Add(time.Minute)))
	if err := d.decoder.Decode(&r); err != nil {
		d.t.Fatalf("the driver gave no reply: %v", err)
	}
	return r
}
