// Carries out the steps of e2e/clients, one on each line of standard input, with the installed package.
import assert from "node:assert";
import { performance } from "node:perf_hooks";
import { env, stdin } from "node:process";
import { createInterface } from "node:readline";

import * as interlock from "interlock-client";

function perform(gate, step, last) {
  const options = { idempotencyKey: step.key, traceparent: step.traceparent, dryRun: step.dry_run };
  switch (step.do) {
    case "propose":
      return gate.propose(step.component, step.tool, step.args, options);
    case "call_tool":
      return gate.callTool(step.tool, step.args, options);
    case "undo":
      return gate.undo(last.actionId, options);
    case "plan":
      return gate.submitPlan(step.goal, step.steps, options);
    case "resume":
      return gate.resume(last.actionId);
    case "wait":
      return gate.wait(last, { signal: step.seconds && AbortSignal.timeout(1000 * step.seconds) });
  }
  throw new Error(`no such step: ${step.do}`);
}

async function medianMs(gate, step) {
  const times = [];
  while (times.length < step.times) {
    const start = performance.now();
    const answer = await gate.propose(step.component, step.tool, step.args);
    times.push(performance.now() - start);
    assert.equal(answer.outcome, interlock.Outcome.OK);
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}

// A value of 16 digits or more becomes a bigint, as a caller would hold it.
function parse(line) {
  const marked = line.replace(/(?<!\\)":(-?\d{16,})/g, '":{"bigint":"$1"}');
  return JSON.parse(marked, (_, value) => (value?.bigint ? BigInt(value.bigint) : value));
}

async function* replies() {
  const gate = new interlock.Client({ retryForMs: 1000 * Number(env.RETRY_SECONDS) });
  let last;
  for await (const line of createInterface({ input: stdin })) {
    const step = parse(line);
    if (step.do === "tools") {
      const tools = await gate.listTools();
      yield { anthropic: interlock.anthropicTools(tools), openai: interlock.openaiTools(tools) };
    } else if (step.do === "time") {
      yield { median_ms: await medianMs(gate, step) };
    } else {
      last = await perform(gate, step, last);
      const undoTool = last.receipt?.undo?.tool ?? "";
      yield { text: interlock.toolResult(last), failed: interlock.failed(last), trace_id: last.traceId, undo_tool: undoTool };
    }
  }
  gate.close();
}

try {
  for await (const reply of replies()) console.log(JSON.stringify(reply));
} catch (error) {
  console.log(JSON.stringify({ error: error instanceof interlock.GateError ? error.code : error.message }));
}
