"""An agent on the Anthropic Messages API: python agent.py "Fix the typo in the README"

Set ANTHROPIC_API_KEY, ANTHROPIC_MODEL, INTERLOCK_ADDRESS and INTERLOCK_TOKEN.
"""

import json
import os
import sys
import urllib.request
from typing import Any

from interlock_client import Client, anthropic_tools, failed, pending, tool_result


def ask_model(messages: list[Any], tools: list[Any]) -> Any:
    body = {"model": os.environ["ANTHROPIC_MODEL"], "max_tokens": 4096, "messages": messages, "tools": tools}
    headers = {
        "x-api-key": os.environ["ANTHROPIC_API_KEY"],
        "anthropic-version": "2023-06-01",
        "content-type": "application/json",
    }
    url = os.getenv("ANTHROPIC_BASE_URL", "https://api.anthropic.com") + "/v1/messages"
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers), timeout=600) as reply:
        return json.load(reply)


def run_call(gate: Client, call: Any) -> dict[str, Any]:
    answer = gate.call_tool(call["name"], call["input"], idempotency_key=call["id"])
    if pending(answer):
        print(f"waiting for action {answer.action_id}", file=sys.stderr)
        answer = gate.wait(answer, timeout=600)
    return {
        "type": "tool_result",
        "tool_use_id": call["id"],
        "content": tool_result(answer),
        "is_error": failed(answer),
    }


with Client() as gate:
    tools = anthropic_tools(gate.list_tools())
    messages: list[Any] = [{"role": "user", "content": sys.argv[1]}]
    for _ in range(20):
        reply = ask_model(messages, tools)
        if reply["stop_reason"] != "tool_use":
            print("".join(block.get("text", "") for block in reply["content"]))
            break
        results = [run_call(gate, block) for block in reply["content"] if block["type"] == "tool_use"]
        messages += [{"role": "assistant", "content": reply["content"]}, {"role": "user", "content": results}]
    else:
        sys.exit("the model did not finish in 20 turns")
