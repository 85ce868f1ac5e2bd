// The four model APIs that the agent CLIs speak, as far as a scripted model needs them.

/**
 * @typedef {{name: string, input: object, namespace?: string}} Call
 * @typedef {{id: string, model: string, call?: Call, text: string, tokens: [number, number]}} Reply
 * @typedef {(fields: object | string, event?: string) => void} Send
 * @typedef {object} Api
 * @property {(request: any) => any[]} messages The conversation so far.
 * @property {(message: any) => boolean} isOwn Whether the model said it.
 * @property {(command: string) => Call} shell
 * @property {(tool: string, input: object, request: any) => Call} mcp A tool of the server `platy`.
 * @property {(reply: Reply, send: Send) => void} stream
 */

/** @type {(send: Send) => (type: string, fields: object) => void} */
const named = (send) => (type, fields) => send({ type, ...fields }, type);

/** Claude Code's. @type {Api} */
const anthropic = {
  messages: (request) => request.messages,
  isOwn: (message) => message.role === "assistant",
  shell: (command) => ({ name: "Bash", input: { command } }),
  mcp: (tool, input) => ({ name: `mcp__platy__${tool}`, input }),
  stream({ id, model, call, text, tokens }, send) {
    const event = named(send);
    const usage = { input_tokens: tokens[0], output_tokens: 1 };
    event("message_start", { message: { id, type: "message", role: "assistant", model, content: [], usage } });
    event("content_block_start", {
      index: 0,
      content_block: call ? { type: "tool_use", id, name: call.name, input: {} } : { type: "text", text: "" },
    });
    event("content_block_delta", {
      index: 0,
      delta: call ? { type: "input_json_delta", partial_json: JSON.stringify(call.input) } : { type: "text_delta", text },
    });
    event("content_block_stop", { index: 0 });
    event("message_delta", { delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage: { output_tokens: tokens[1] } });
    event("message_stop", {});
  },
};

/** Codex's. @type {Api} */
const responses = {
  messages: (request) => request.input,
  isOwn: (item) => item.role === "assistant" || item.type === "function_call",
  shell: (cmd) => ({ name: "exec_command", input: { cmd } }),
  mcp: (tool, input) => ({ name: tool, namespace: "mcp__platy", input }),
  stream({ id, call, text, tokens }, send) {
    const event = named(send);
    event("response.output_item.done", {
      item: call
        ? { type: "function_call", call_id: id, name: call.name, namespace: call.namespace, arguments: JSON.stringify(call.input) }
        : { type: "message", role: "assistant", id, content: [{ type: "output_text", text }] },
    });
    const usage = { input_tokens: tokens[0], output_tokens: tokens[1], total_tokens: tokens[0] + tokens[1] };
    event("response.completed", { response: { id, usage } });
  },
};

/** OpenCode's and Pi's. @type {Api} */
const chat = {
  messages: (request) => request.messages,
  isOwn: (message) => message.role === "assistant",
  shell: (command) => ({ name: "bash", input: { command } }),
  mcp(tool, input, request) {
    const offered = JSON.stringify(request.tools ?? []).includes(`"platy_${tool}"`);
    return { name: offered ? `platy_${tool}` : `mcp__platy__${tool}`, input };
  },
  stream({ id, model, call, text, tokens }, send) {
    const chunk = { id, object: "chat.completion.chunk", model };
    const calls = call && [{ index: 0, id, type: "function", function: { name: call.name, arguments: JSON.stringify(call.input) } }];
    send({ ...chunk, choices: [{ index: 0, delta: calls ? { role: "assistant", tool_calls: calls } : { role: "assistant", content: text } }] });
    send({
      ...chunk,
      choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }],
      usage: { prompt_tokens: tokens[0], completion_tokens: tokens[1], total_tokens: tokens[0] + tokens[1] },
    });
    send("[DONE]");
  },
};

/** Gemini CLI's. @type {Api} */
const google = {
  messages: (request) => request.contents,
  isOwn: (message) => message.role === "model",
  shell: (command) => ({ name: "run_shell_command", input: { command } }),
  mcp: (tool, input) => ({ name: `mcp_platy_${tool}`, input }),
  stream({ call, text, tokens }, send) {
    const part = call ? { functionCall: { name: call.name, args: call.input } } : { text };
    send({
      candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
      usageMetadata: { promptTokenCount: tokens[0], candidatesTokenCount: tokens[1], totalTokenCount: tokens[0] + tokens[1] },
    });
  },
};

/** By route. @type {Record<string, Api | undefined>} */
export const apis = {
  "/v1/messages": anthropic,
  "/v1/responses": responses,
  "/v1/chat/completions": chat,
  "/v1beta/models/mock-model:streamGenerateContent": google,
};
