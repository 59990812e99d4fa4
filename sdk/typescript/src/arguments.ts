import { randomUUID } from "node:crypto";

/** A JSON object, or its text, which is sent untouched. A bigint in the object is sent as an exact number. */
export type Arguments = string | Readonly<Record<string, unknown>>;

export function argumentsText(args: Arguments): string {
  if (typeof args === "string") {
    return args;
  }
  // JSON.stringify can't write a bigint, so each passes through it as a string that no data can hold.
  const mark = randomUUID();
  const text = JSON.stringify(args, (name, value: unknown) => {
    if (typeof value === "number" && !Number.isFinite(value)) {
      throw new TypeError(`${name}: JSON has no ${String(value)}`); // it would be sent as null
    }
    return typeof value === "bigint" ? mark + value.toString() + mark : value;
  });
  return text.replaceAll(`"${mark}`, "").replaceAll(`${mark}"`, "");
}
