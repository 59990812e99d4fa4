import { randomUUID } from "node:crypto";

import type { DescMessage, MessageInitShape, MessageShape } from "@bufbuild/protobuf";

import { argumentsText, type Arguments } from "./arguments.js";
import { Code, Outcome, type IntentSchema } from "./gen/interlock/gate/v1/action_pb.js";
import { GateService, type ProposeResponse as Answer, type Tool } from "./gen/interlock/gate/v1/gate_pb.js";
import { GateError, pause, Replicas, type Call } from "./replicas.js";

const longestPollSeconds = 45; // below the idle time-out of the usual load balancers
const pollTimeoutMs = (longestPollSeconds + 15) * 1000;
const pollPauseMs = 200;
const rpc = GateService.method;

export interface Options {
  /** One address, or several replicas with commas between. Default: INTERLOCK_ADDRESS. */
  address?: string;
  /** Default: INTERLOCK_TOKEN. */
  token?: string;
  /** Verifies the gate's certificate. Default: INTERLOCK_CA_FILE, or else Node's roots. */
  caFile?: string;
  /** How long a call is sent again while the gate is away or busy. Default: 30 seconds. */
  retryForMs?: number;
  /** How long each try may take. Default: 5 minutes. */
  timeoutMs?: number;
}

export interface CallOptions {
  /** A W3C traceparent, whose trace the gate joins. */
  traceparent?: string;
  signal?: AbortSignal;
}

export interface ProposalOptions extends CallOptions {
  /** Default: a new one. */
  idempotencyKey?: string;
}

export interface ChangeOptions extends ProposalOptions {
  reason?: string;
  dryRun?: boolean;
  runWhenApproved?: boolean;
}

/** One call in a plan. */
export interface Step {
  component: string;
  tool: string;
  args?: Arguments;
  /** The proposer knows that it can't be taken back. */
  irreversible?: boolean;
}

/** Whether an answer names an action that has not ended. */
export function pending(answer: Answer): boolean {
  return answer.actionId !== "" && (answer.outcome === Outcome.NEEDS_APPROVAL || answer.outcome === Outcome.IN_PROGRESS);
}

/**
 * A connection to a gate's replicas, made at the first call. A refusal is an answer; a GateError means that none
 * arrived. Each proposal carries an idempotency key, and so can be retried safely.
 */
export class Client {
  readonly #replicas: Replicas;
  readonly #timeoutMs: number;

  constructor({
    address = process.env.INTERLOCK_ADDRESS ?? "",
    token = process.env.INTERLOCK_TOKEN ?? "",
    caFile = process.env.INTERLOCK_CA_FILE ?? "",
    retryForMs = 30_000,
    timeoutMs = 300_000,
  }: Options = {}) {
    this.#replicas = new Replicas(address, token, caFile, retryForMs);
    this.#timeoutMs = timeoutMs;
  }

  /** Asks to run a tool. */
  async propose(
    component: string,
    tool: string,
    args: Arguments = "",
    options: ChangeOptions & { intent?: MessageInitShape<typeof IntentSchema> } = {},
  ): Promise<Answer> {
    const request = { component, tool, argsJson: argumentsText(args), intent: options.intent, ...change(options) };
    return this.#send(rpc.propose, request, options);
  }

  /** Proposes a call as a model made it, with the component inside. The call's id makes a good key. */
  async callTool(tool: string, args: Arguments, options: ProposalOptions = {}): Promise<Answer> {
    return this.#send(rpc.callTool, { tool, argumentsJson: argumentsText(args), idempotencyKey: key(options) }, options);
  }

  /** Proposes to take a verified action back. */
  async undo(actionId: string, options: ChangeOptions & { irreversible?: boolean } = {}): Promise<Answer> {
    return this.#send(rpc.undo, { actionId, irreversible: options.irreversible, ...change(options) }, options);
  }

  /** Starts a plan whose contract names just these steps. `wait` follows it to its end. */
  async submitPlan(
    goal: string,
    steps: readonly Step[],
    options: ProposalOptions & { undoOnHalt?: boolean; dryRun?: boolean } = {},
  ): Promise<Answer> {
    const named = steps.map(({ component, tool, irreversible }) => ({ component, tool, irreversible }));
    const request = {
      intent: { goal, steps: named, undoOnHalt: options.undoOnHalt },
      steps: steps.map(({ component, tool, args = "" }) => ({ component, tool, argsJson: argumentsText(args) })),
      dryRun: options.dryRun,
      idempotencyKey: key(options),
    };
    return this.#send(rpc.submitPlan, request, options);
  }

  /** Runs an action if it is approved, and otherwise says how it stands. */
  async resume(actionId: string, options: CallOptions = {}): Promise<Answer> {
    return this.#send(rpc.resume, { actionId }, options);
  }

  /**
   * Resumes a pending action until it ends, which runs it once it is approved. It outlasts a restart of the gate.
   * At the signal it returns the latest answer, and the action can still be resumed.
   */
  async wait(answer: Answer, { traceparent, signal }: CallOptions = {}): Promise<Answer> {
    while (pending(answer) && !signal?.aborted) {
      const request = { actionId: answer.actionId, wait: { seconds: BigInt(longestPollSeconds) } };
      try {
        const polled = await this.#replicas.once({ method: rpc.resume, request, timeoutMs: pollTimeoutMs, traceparent, signal });
        // That code says nothing about the action.
        answer = polled.code === Code.AUDIT_UNAVAILABLE ? answer : polled;
      } catch (error) {
        if (!signal?.aborted && !(error instanceof GateError && (error.passing || error.code === "DEADLINE_EXCEEDED"))) {
          throw error;
        }
      }
      if (pending(answer)) {
        await pause(pollPauseMs, signal);
      }
    }
    return answer;
  }

  /** The tools that the caller can use. */
  async listTools(options: CallOptions = {}): Promise<Tool[]> {
    return (await this.#send(rpc.listTools, {}, options)).tools;
  }

  /** Ends the connections. */
  close(): void {
    this.#replicas.close();
  }

  #send<In extends DescMessage, Out extends DescMessage>(
    method: Call<In, Out>["method"],
    request: MessageInitShape<In>,
    { traceparent, signal }: CallOptions,
  ): Promise<MessageShape<Out>> {
    return this.#replicas.call({ method, request, timeoutMs: this.#timeoutMs, traceparent, signal });
  }
}

function key(options: ProposalOptions): string {
  return options.idempotencyKey || randomUUID();
}

function change(options: ChangeOptions) {
  const { reason, dryRun, runWhenApproved } = options;
  return { reason, dryRun, runWhenApproved, idempotencyKey: key(options) };
}
