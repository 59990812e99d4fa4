// An agent on the OpenAI Chat Completions API: node agent.mjs "Fix the typo in the README"
//
// Set OPENAI_API_KEY, OPENAI_MODEL, INTERLOCK_ADDRESS and INTERLOCK_TOKEN.
import { argv, env } from "node:process";

import { Client, openaiTools, pending, toolResult } from "interlock-client";

const gate = new Client();
const tools = openaiTools(await gate.listTools());
/** @type {object[]} */
const messages = [{ role: "user", content: argv[2] }];

async function askModel() {
  const reply = await fetch(`${env.OPENAI_BASE_URL ?? "https://api.openai.com/v1"}/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${env.OPENAI_API_KEY}`, "content-type": "application/json" },
    body: JSON.stringify({ model: env.OPENAI_MODEL, messages, tools }),
  });
  const text = await reply.text();
  if (!reply.ok) throw new Error(`the model's API said ${reply.status}: ${text}`);
  return JSON.parse(text).choices[0].message;
}

for (let turn = 0; ; turn++) {
  if (turn === 20) throw new Error("the model did not finish in 20 turns");
  const message = await askModel();
  if (!message.tool_calls?.length) {
    console.log(message.content);
    break;
  }
  messages.push(message);
  for (const call of message.tool_calls) {
    let answer = await gate.callTool(call.function.name, call.function.arguments, { idempotencyKey: call.id });
    if (pending(answer)) {
      console.error(`waiting for action ${answer.actionId}`);
      answer = await gate.wait(answer, { signal: AbortSignal.timeout(600_000) });
    }
    messages.push({ role: "tool", tool_call_id: call.id, content: toolResult(answer) });
  }
}
gate.close();
