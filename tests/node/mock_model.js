// A scripted model on loopback for Claude Code, Codex, OpenCode, Pi and Gemini CLI.
//
// It answers with the first turn whose `when` occurs in what came since its last reply: a prompt,
// guidance or a tool's result. If there is none, it says "The scripted model is done."
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { apis } from "./model_apis.js";

/**
 * @typedef {object} Turn
 * @property {string} [when] Default: anything.
 * @property {number} [times] How often it may be used. Default: without end.
 * @property {string} [shell] Run this command with the CLI's shell tool,
 * @property {string} [mcp] or call this tool of the MCP server `platy` with `input`,
 * @property {string} [tool] or call the tool of exactly this name with `input`,
 * @property {string} [text] or say this,
 * @property {number} [status] or refuse the request, with `headers` and `error`.
 * @property {object} [input]
 * @property {string} [namespace] Of `tool`, for Codex.
 * @property {Record<string, string>} [headers]
 * @property {object} [error]
 * @property {[number, number]} [tokens] Input and output. Default: 100 and 20.
 *
 * @typedef {{turns?: Turn[], status?: number}} Script With `status`, every request is refused.
 */

/**
 * Points each CLI at the model, and returns the environment that they need.
 * @param {string} url
 * @param {string} home
 * @returns {Record<string, string>}
 */
function configure(url, home) {
  const key = "dummy-key-for-the-mock";
  const cost = { input: 3, output: 15 };
  const files = {
    ".codex/config.toml": `model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features.plugins = false
features.apps = false
[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
`,
    ".config/opencode/opencode.json": JSON.stringify({
      autoupdate: false,
      share: "disabled",
      model: "mock/m1",
      enabled_providers: ["mock"],
      provider: {
        mock: { npm: "@ai-sdk/openai-compatible", options: { baseURL: `${url}/v1`, apiKey: key }, models: { m1: { cost } } },
      },
    }),
    ".gemini/settings.json": JSON.stringify({
      model: { name: "mock-model" },
      security: { auth: { selectedType: "gemini-api-key" } },
      privacy: { usageStatisticsEnabled: false },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    }),
    ".pi/agent/settings.json": JSON.stringify({ defaultProvider: "mock", defaultModel: "m1" }),
    ".pi/agent/models.json": JSON.stringify({
      providers: {
        mock: {
          baseUrl: `${url}/v1`,
          api: "openai-completions",
          apiKey: key,
          models: [{ id: "m1", cost: { ...cost, cacheRead: 0, cacheWrite: 0 } }],
        },
      },
    }),
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
  }
  const switchedOn = [
    ...["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "DISABLE_ERROR_REPORTING"],
    ...["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"].map((name) => `OPENCODE_DISABLE_${name}`),
    ...["PI_OFFLINE", "PI_SKIP_VERSION_CHECK"],
  ];
  return {
    ...Object.fromEntries(switchedOn.map((name) => [name, "1"])),
    PI_TELEMETRY: "0",
    // OpenCode installs its plug-in library in the background.
    npm_config_offline: "true",
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: key,
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: key,
    // It would start itself a second time, with more memory.
    GEMINI_CLI_NO_RELAUNCH: "true",
    MOCK_KEY: key,
  };
}

/**
 * Writes the CLIs' configuration into `home`, which must be a scratch folder, and appends each
 * request to `home`/model-requests.jsonl. Resolves to the environment that the CLIs need.
 * @param {Script} script
 * @param {string} home
 * @returns {Promise<Record<string, string>>}
 */
export function startMockModel(script, home) {
  const turns = script.status === undefined ? (script.turns ?? []) : [{ status: script.status }];
  let replies = 0;

  const server = createServer(async (request, response) => {
    const api = apis[(request.url ?? "").split("?")[0]];
    /** @type {any} */
    const body = await json(request).catch(() => null);
    if (!api || !body) return void response.writeHead(404).end();
    appendFileSync(join(home, "model-requests.jsonl"), `${JSON.stringify(body)}\n`);

    const messages = api.messages(body);
    const news = JSON.stringify(messages.slice(messages.findLastIndex(api.isOwn) + 1));
    const turn = turns.find(({ when = "", times = 1 }) => times > 0 && news.includes(when)) ?? {};
    if (turn.times) --turn.times;
    if (turn.status) {
      response.writeHead(turn.status, { "content-type": "application/json", ...turn.headers });
      return void response.end(JSON.stringify({ error: turn.error ?? { type: "scripted_error", message: "refused by the script" } }));
    }

    const input = turn.input ?? {};
    const call = turn.shell ? api.shell(turn.shell) : turn.mcp ? api.mcp(turn.mcp, input, body) : turn.tool ? { name: turn.tool, namespace: turn.namespace, input } : undefined;
    const text = turn.text ?? "The scripted model is done.";
    response.writeHead(200, { "content-type": "text/event-stream" });
    api.stream({ id: `mock_${++replies}`, model: body.model, call, text, tokens: turn.tokens ?? [100, 20] }, (fields, event) =>
      response.write(`${event ? `event: ${event}\n` : ""}data: ${typeof fields === "string" ? fields : JSON.stringify(fields)}\n\n`),
    );
    response.end();
  });

  return new Promise((resolve) =>
    server.listen(0, "127.0.0.1", () => {
      const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
      resolve(configure(`http://127.0.0.1:${port}`, home));
    }),
  );
}
