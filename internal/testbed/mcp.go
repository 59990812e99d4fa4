package testbed

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

var mcpClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}}

// MCPResult is the answer to a tools/call.
type MCPResult struct {
	IsError bool
	Content []struct{ Text string }
}

// CallMCP sends one tools/call by hand, with its arguments exactly as they are written.
func CallMCP(url, token, tool, arguments string) (MCPResult, error) {
	var reply struct {
		Result MCPResult
		Error  *struct{ Message string }
	}
	if arguments != "" {
		arguments = `, "arguments": ` + arguments
	}
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q%s}}`, tool, arguments)))
	if err != nil {
		return reply.Result, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-11-25"},
	}
	response, err := mcpClient.Do(request)
	if err != nil {
		return reply.Result, err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	body, err := io.ReadAll(response.Body)
	if err != nil || json.Unmarshal(body, &reply) != nil || reply.Error != nil || len(reply.Result.Content) == 0 {
		return reply.Result, fmt.Errorf("%s: %.500s", response.Status, body)
	}
	return reply.Result, nil
}
