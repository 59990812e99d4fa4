import { Code, Outcome } from "./gen/interlock/gate/v1/action_pb.js";
import type { ProposeResponse as Answer, Tool } from "./gen/interlock/gate/v1/gate_pb.js";

interface Schema {
  type: "object";
  [keyword: string]: unknown;
}

export interface AnthropicTool {
  name: string;
  description: string;
  input_schema: Schema;
}

export interface OpenAITool {
  type: "function";
  function: { name: string; description: string; parameters: Schema };
}

/** Tools as the Messages API takes them. */
export function anthropicTools(tools: readonly Tool[]): AnthropicTool[] {
  return tools.map((tool) => ({ name: tool.name, description: tool.description, input_schema: schema(tool) }));
}

/** Tools as the Chat Completions API takes them. */
export function openaiTools(tools: readonly Tool[]): OpenAITool[] {
  return tools.map((tool) => ({
    type: "function",
    function: { name: tool.name, description: tool.description, parameters: schema(tool) },
  }));
}

function schema(tool: Tool): Schema {
  return JSON.parse(tool.callSchemaJson) as Schema;
}

/** An answer as text for a model. It is JSON, so that nothing from a managed system can pass for the gate's own words. */
export function toolResult(answer: Answer): string {
  const fields = {
    outcome: nameIn(Outcome, answer.outcome),
    code: answer.code !== Code.UNSPECIFIED && nameIn(Code, answer.code),
    message: answer.message,
    action_id: answer.actionId,
    repeated: answer.repeated,
    truncated: answer.truncated || answer.preview?.diffTruncated,
    notice: answer.notice,
    change: answer.preview?.summary,
    mismatch: answer.receipt?.mismatch,
    diff: answer.preview?.diff,
  };
  const text = JSON.stringify(fields, (_, value: unknown) => value || undefined);
  // The result is never parsed, so that its numbers stay exact.
  return answer.resultJson ? `${text.slice(0, -1)},"result":${answer.resultJson}}` : text;
}

// A newer gate may have more names.
function nameIn(names: Record<number, string>, value: number): string {
  return names[value] ?? String(value);
}

/** Whether a model should take an answer for an error. One that is pending isn't. */
export function failed(answer: Answer): boolean {
  return ![Outcome.OK, Outcome.VERIFIED, Outcome.NEEDS_APPROVAL, Outcome.IN_PROGRESS].includes(answer.outcome);
}
