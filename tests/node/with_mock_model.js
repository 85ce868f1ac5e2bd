// Runs a command beside a scripted Anthropic API on loopback, whose address it gets in
// ANTHROPIC_BASE_URL. Usage: with_mock_model.js SCRIPT_JSON COMMAND...
//
// The script is {status} to refuse every request, or {turns: [{when, tool, input}]}: a conversation
// gets the tool call of the first turn whose `when` its prompt holds, and then a closing text.
import { spawn } from "node:child_process";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const [scriptJson, command, ...commandArguments] = process.argv.slice(2);
const script = JSON.parse(scriptJson);
let replies = 0;

function reply(request, response) {
  const send = (type, fields) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  const conversation = JSON.stringify(request.messages);
  const turn = conversation.includes('"tool_result"')
    ? undefined
    : script.turns.find(({ when }) => conversation.includes(when));
  const id = `mock_${++replies}`;
  const usage = { input_tokens: 100, output_tokens: 1 };

  response.writeHead(200, { "content-type": "text/event-stream" });
  send("message_start", {
    message: { id, type: "message", role: "assistant", model: request.model, content: [], usage },
  });
  send("content_block_start", {
    index: 0,
    content_block: turn ? { type: "tool_use", id, name: turn.tool, input: {} } : { type: "text", text: "" },
  });
  send("content_block_delta", {
    index: 0,
    delta: turn
      ? { type: "input_json_delta", partial_json: JSON.stringify(turn.input) }
      : { type: "text_delta", text: "The scripted model is done." },
  });
  send("content_block_stop", { index: 0 });
  send("message_delta", { delta: { stop_reason: turn ? "tool_use" : "end_turn" }, usage: { output_tokens: 20 } });
  send("message_stop", {});
  response.end();
}

const server = createServer(async (request, response) => {
  const body = await json(request).catch(() => null);
  if (script.status === undefined && body?.messages) return reply(body, response);
  response.writeHead(script.status ?? 404, { "content-type": "application/json" });
  response.end(JSON.stringify({ error: { type: "scripted_error", message: "refused by the script" } }));
});

server.listen(0, "127.0.0.1", () => {
  const env = { ...process.env, ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}` };
  spawn(command, commandArguments, { env, stdio: "inherit" }).on("exit", (status) => process.exit(status ?? 1));
});
