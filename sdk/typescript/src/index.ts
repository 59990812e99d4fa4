export { Client, pending } from "./client.js";
export type { CallOptions, ChangeOptions, Options, ProposalOptions, Step } from "./client.js";
export type { Arguments } from "./arguments.js";
export { anthropicTools, failed, openaiTools, toolResult } from "./model.js";
export type { AnthropicTool, OpenAITool } from "./model.js";
export { GateError } from "./replicas.js";
export { Code, Effect, Outcome } from "./gen/interlock/gate/v1/action_pb.js";
export type { ProposeResponse as Answer, Tool } from "./gen/interlock/gate/v1/gate_pb.js";
