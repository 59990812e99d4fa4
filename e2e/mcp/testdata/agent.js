// Lists tools, reads, proposes and waits, with the official client. It prints a line for each.
// Usage: node agent.js REVISION SET-UP, where SET-UP is an entry from `interlock mcp config`.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [revision, text] = process.argv.slice(2);
const setUp = JSON.parse(text).mcpServers.interlock;
const headers = { Authorization: setUp.headers?.Authorization.replace("${INTERLOCK_TOKEN}", process.env.INTERLOCK_TOKEN) };
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: revision === "legacy" ? revision : { pin: revision } } });
await client.connect(setUp.url ? new StreamableHTTPClientTransport(new URL(setUp.url), { requestInit: { headers } }) : new StdioClientTransport(setUp));

const call = async (name, args) => JSON.parse((await client.callTool({ name, arguments: args })).content[0].text);
console.log("revision", client.getNegotiatedProtocolVersion());
console.log("tools", (await client.listTools()).tools.map((tool) => tool.name).join(" "));
console.log("read", (await call("git_read_file", { component: "demo", path: "README.md" })).outcome);
const branch = `${setUp.type}-${revision}`;
const proposed = await call("git_commit", { component: "demo", branch, message: "Say hello", files: [{ path: "a", content: "a\n" }] });
console.log("proposed", proposed.outcome, proposed.action_id);
const receipt = await call("action_wait", { action_id: proposed.action_id });
console.log("receipt", receipt.outcome, receipt.result.commit);
await client.close();
