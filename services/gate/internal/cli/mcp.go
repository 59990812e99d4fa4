package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/mcpserver"
)

func (a *app) mcpCommand() *cobra.Command {
	var propose bool
	var command *cobra.Command
	command = a.remote("mcp", "Serve your tools to an MCP client, on standard input and output", cobra.NoArgs, func(ctx context.Context, gate *client.Client, _ []string) error {
		// A client shows why a server didn't start, and seldom why it has no tools.
		if _, err := gate.Gate.ListTools(ctx, &gatev1.ListToolsRequest{}); err != nil {
			return err
		}
		err := mcpserver.New(gate.Gate, propose).Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(a.stdin), Writer: neverClosed{command.OutOrStdout()}})
		if ctx.Err() != nil || errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	command.PreRun = func(*cobra.Command, []string) { a.forAgent = true }
	command.PersistentFlags().BoolVar(&propose, "propose", false, "also offer the tools that change things")
	names := slices.Sorted(maps.Keys(mcpClients))
	command.AddCommand(&cobra.Command{
		Use: "config " + strings.Join(names, "|"), Short: "Print a client's set-up", ValidArgs: names, Args: takes(1, 1),
		Long: "Print a client's set-up.\n\nWith --token-file the client runs this command. Without, it calls the gate over HTTP, with the token in its own INTERLOCK_TOKEN.",
		RunE: func(_ *cobra.Command, args []string) error {
			c, known := mcpClients[args[0]]
			if !known {
				return fmt.Errorf("%q is none of %s", args[0], strings.Join(names, ", "))
			}
			entry, err := a.mcpEntry(c, propose)
			if err == nil {
				fmt.Fprintf(a.stderr, "Add this to %s:\n", c.file)
				fmt.Fprintln(a.stdout, c.format(entry))
			}
			return err
		},
	})
	return command
}

type neverClosed struct{ io.Writer }

func (neverClosed) Close() error { return nil }

type mcpClient struct {
	file string
	// section is empty for TOML.
	section string
	// token is how the file refers to the variable.
	token string
}

var mcpClients = map[string]mcpClient{
	"claude-code": {".mcp.json", "mcpServers", "${INTERLOCK_TOKEN}"},
	"cursor":      {".cursor/mcp.json", "mcpServers", "${env:INTERLOCK_TOKEN}"},
	"vscode":      {".vscode/mcp.json", "servers", "${env:INTERLOCK_TOKEN}"},
	"codex":       {"~/.codex/config.toml", "", ""},
}

// mcpEntry never holds the token itself, since such files get committed.
func (a *app) mcpEntry(c mcpClient, propose bool) (map[string]any, error) {
	address, caFile := a.gateAddress(), cmp.Or(a.caFile, os.Getenv("INTERLOCK_CA_FILE"))
	if a.tokenFile == "" {
		if !strings.HasPrefix(address, "http") || strings.Contains(address, ",") {
			return nil, fmt.Errorf("%s is not one URL; give the gate's with --address, or give --token-file", address)
		}
		entry := map[string]any{"type": "http", "url": strings.TrimRight(address, "/") + "/mcp" + map[bool]string{true: "/propose"}[propose]}
		if c.section == "" {
			entry["bearer_token_env_var"] = "INTERLOCK_TOKEN"
		} else {
			entry["headers"] = map[string]string{"Authorization": "Bearer " + c.token}
		}
		return entry, nil
	}
	program, err := os.Executable()
	if err := cmp.Or(err, makeAbsolute(&a.tokenFile, &caFile)); err != nil {
		return nil, err
	}
	args := []string{"mcp", "--address", address, "--token-file", a.tokenFile}
	if caFile != "" {
		args = append(args, "--gate-ca-file", caFile)
	}
	if propose {
		args = append(args, "--propose")
	}
	return map[string]any{"type": "stdio", "command": program, "args": args}, nil
}

// format relies on JSON's strings and lists being TOML's too. Maps of strings always encode.
func (c mcpClient) format(entry map[string]any) string {
	if c.section != "" {
		text, _ := json.MarshalIndent(map[string]any{c.section: map[string]any{"interlock": entry}}, "", "  ")
		return string(text)
	}
	delete(entry, "type")
	lines := []string{"[mcp_servers.interlock]"}
	for _, key := range slices.Sorted(maps.Keys(entry)) {
		value, _ := json.Marshal(entry[key])
		lines = append(lines, key+" = "+string(value))
	}
	return strings.Join(lines, "\n")
}
