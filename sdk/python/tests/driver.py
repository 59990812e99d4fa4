"""Carries out the steps of e2e/clients, one on each line of standard input, with the installed package."""

import json
import os
import statistics
import sys
import time

from opentelemetry import context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

import interlock_client as interlock


def perform(gate, step, last):
    options = {"idempotency_key": step.get("key", ""), "traceparent": step.get("traceparent", "")}
    match step["do"]:
        case "propose":
            dry_run = step.get("dry_run", False)
            return gate.propose(step["component"], step["tool"], step["args"], dry_run=dry_run, **options)
        case "call_tool":
            return gate.call_tool(step["tool"], step["args"], **options)
        case "undo":
            return gate.undo(last.action_id, **options)
        case "plan":
            return gate.submit_plan(step["goal"], [interlock.Step(**s) for s in step["steps"]], **options)
        case "resume":
            return gate.resume(last.action_id)
        case "wait":
            return gate.wait(last, timeout=step.get("seconds", float("inf")))
    raise NotImplementedError(step["do"])


def median_ms(gate, step):
    times = []
    for _ in range(step["times"]):
        start = time.perf_counter()
        answer = gate.propose(step["component"], step["tool"], step["args"])
        times.append(1000 * (time.perf_counter() - start))
        assert answer.outcome == interlock.Outcome.OUTCOME_OK, answer
    return statistics.median(times)


def replies():
    gate, last = interlock.Client(retry_for=float(os.environ["RETRY_SECONDS"])), None
    for step in map(json.loads, sys.stdin):
        context.attach(TraceContextTextMapPropagator().extract({"traceparent": step.get("ambient", "")}))
        if step["do"] == "tools":
            tools = gate.list_tools()
            yield {"anthropic": interlock.anthropic_tools(tools), "openai": interlock.openai_tools(tools)}
        elif step["do"] == "time":
            yield {"median_ms": median_ms(gate, step)}
        else:
            last = perform(gate, step, last)
            yield {
                "text": interlock.tool_result(last),
                "failed": interlock.failed(last),
                "trace_id": last.trace_id,
                "undo_tool": last.receipt.undo.tool,
            }


try:
    for reply in replies():
        print(json.dumps(reply), flush=True)
except interlock.GateError as error:
    print(json.dumps({"error": error.code}))
except ValueError as error:
    print(json.dumps({"error": str(error)}))
