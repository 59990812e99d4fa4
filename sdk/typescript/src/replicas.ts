import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import type { DescMessage, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { Client as Channel, credentials, Metadata, status } from "@grpc/grpc-js";

import { parseAddresses } from "./address.js";
import { GateService } from "./gen/interlock/gate/v1/gate_pb.js";

const firstPauseMs = 50;
const longestPauseMs = 2000;
const channelOptions = {
  "grpc.max_receive_message_length": 64 << 20, // an action with the largest arguments and diff
  "grpc.initial_reconnect_backoff_ms": 200,
  "grpc.max_reconnect_backoff_ms": longestPauseMs,
  "grpc.service_config_disable_resolution": 1, // DNS doesn't get to say what is retried
};

/** No answer arrived, so a change may or may not have been made. */
export class GateError extends Error {
  override readonly name = "GateError";

  constructor(
    /** The name of the gRPC status. */
    readonly code: string,
    details: string,
    /** Repeat the call with this key to learn what happened. */
    readonly idempotencyKey = "",
  ) {
    super(`${code}: ${details}`);
  }

  /** The gate is away or busy. */
  get passing(): boolean {
    return this.code === "UNAVAILABLE" || this.code === "RESOURCE_EXHAUSTED";
  }
}

export interface Call<In extends DescMessage, Out extends DescMessage> {
  method: { name: string; input: In; output: Out };
  request: MessageInitShape<In>;
  timeoutMs: number;
  traceparent?: string;
  signal?: AbortSignal;
}

/** Sends calls to whichever replica answers. */
export class Replicas {
  readonly #channels: Channel[];
  readonly #authorization: string;
  readonly #retryForMs: number;
  #current = 0;

  constructor(addresses: string, token: string, caFile: string, retryForMs: number) {
    const { targets, plain } = parseAddresses(addresses, caFile !== "");
    const security = plain ? credentials.createInsecure() : credentials.createSsl(caFile ? readFileSync(caFile) : null);
    this.#channels = targets.map((target) => new Channel(`dns:///${target}`, security, channelOptions));
    this.#authorization = `Bearer ${token.trim()}`;
    this.#retryForMs = retryForMs;
  }

  /** Asks one replica. If that is away, busy or silent, the next call goes to the next. */
  once<In extends DescMessage, Out extends DescMessage>(call: Call<In, Out>): Promise<MessageShape<Out>> {
    const { method, signal } = call;
    const index = this.#current;
    const request = create(method.input, call.request);
    const { idempotencyKey } = request as { idempotencyKey?: string };
    return new Promise((resolve, reject) => {
      if (signal?.aborted) {
        throw new GateError("CANCELLED", "the call was aborted", idempotencyKey);
      }
      const cancel = () => {
        running.cancel();
      };
      const running = (this.#channels[index] as Channel).makeUnaryRequest(
        `/${GateService.typeName}/${method.name}`,
        (message) => Buffer.from(toBinary(method.input, message)),
        (bytes) => fromBinary(method.output, bytes),
        request,
        this.#metadata(call.traceparent),
        { deadline: Date.now() + call.timeoutMs },
        (cause, response) => {
          signal?.removeEventListener("abort", cancel);
          if (!cause) {
            resolve(response as MessageShape<Out>);
            return;
          }
          const error = new GateError(status[cause.code], cause.details, idempotencyKey);
          if (error.passing || error.code === "DEADLINE_EXCEEDED") {
            this.#current = (index + 1) % this.#channels.length;
          }
          reject(error);
        },
      );
      signal?.addEventListener("abort", cancel);
    });
  }

  /** Sends the same request again while the gate is away or busy. */
  async call<In extends DescMessage, Out extends DescMessage>(call: Call<In, Out>): Promise<MessageShape<Out>> {
    let end: number | undefined;
    for (let pauseMs = firstPauseMs; ; pauseMs = Math.min(2 * pauseMs, longestPauseMs)) {
      try {
        return await this.once(call);
      } catch (error) {
        end ??= performance.now() + this.#retryForMs; // from the first failure, since a call can take long
        if (!(error instanceof GateError && error.passing) || performance.now() + pauseMs > end) {
          throw error;
        }
      }
      await pause((pauseMs * (1 + Math.random())) / 2, call.signal);
    }
  }

  close(): void {
    for (const channel of this.#channels) {
      channel.close();
    }
  }

  #metadata(traceparent?: string): Metadata {
    const metadata = new Metadata();
    metadata.set("authorization", this.#authorization);
    if (traceparent) {
      metadata.set("traceparent", traceparent);
    }
    return metadata;
  }
}

/** Ends early, with no error, at the signal. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => undefined);
}
