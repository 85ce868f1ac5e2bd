// Runs the `platy` binary: one `platy tool` process for each call.
import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_OUTPUT_BYTES = 64 << 20;

/** What `platy bootstrap pi` leaves in launch.json. */
interface Launch {
  command?: string;
  root?: string;
  toolsets?: string[];
}

export interface Envelope<Data> {
  status: "completed" | "skipped" | "failed";
  summary: string;
  next_action?: string;
  error?: string;
  data?: Data;
}

export interface ToolDefinition {
  name: string;
  description: string;
  inputSchema: object;
  annotations: { readOnlyHint: boolean };
  toolsets: string[];
}

export interface Reply {
  text: string;
  failed: boolean;
}

export function inPackage(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}

export class Platy {
  private readonly launch: Launch;
  private readonly binary: string;

  constructor() {
    const launchFile = inPackage("launch.json");
    this.launch = existsSync(launchFile) ? (JSON.parse(readFileSync(launchFile, "utf8")) as Launch) : {};
    const built = inPackage("../../build/bin/platy");
    const inCheckout = existsSync(inPackage("../bridge.h")) && existsSync(built);
    this.binary = process.env.PLATYPUS_MCP_BIN || this.launch.command || (inCheckout ? built : "platy");
  }

  /** The sets whose tools the user wants typed. */
  get toolsets(): string[] {
    return this.launch.toolsets ?? ["core"];
  }

  async catalog(): Promise<ToolDefinition[]> {
    const { text } = await this.run(["--json"], "", process.cwd());
    return JSON.parse(text) as ToolDefinition[];
  }

  /** Rejects if the tool gave no result. The project is the one that holds `cwd`. */
  call(name: string, input: unknown, cwd: string, signal?: AbortSignal): Promise<Reply> {
    const root = this.launch.root === undefined ? [] : ["--root", this.launch.root];
    return this.run([...root, "--", name, "-"], JSON.stringify(input), cwd, signal);
  }

  /** The data of a tool's envelope, even of a failed one. Rejects if there is none. */
  async read<Data>(name: string, input: object, cwd: string): Promise<Data> {
    const envelope = JSON.parse((await this.call(name, input, cwd)).text) as Envelope<Data>;
    if (envelope.data === undefined) throw new Error(envelope.error ?? envelope.summary);
    return envelope.data;
  }

  private run(words: string[], input: string, cwd: string, signal?: AbortSignal): Promise<Reply> {
    const asked = Math.floor(Number(process.env.PLATYPUS_PI_TIMEOUT_MS));
    const timeout = asked > 0 && asked < 2 ** 31 ? asked : DEFAULT_TIMEOUT_MS;
    const options = { cwd, signal, timeout, maxBuffer: MAX_OUTPUT_BYTES };
    return new Promise((resolve, reject) => {
      const child = execFile(this.binary, ["tool", "--confine", ...words], options, (error, stdout, stderr) => {
        if (error === null || (error.code === 1 && stdout !== "")) {
          resolve({ text: stdout.trimEnd(), failed: error !== null });
        } else if (error.code === "ENOENT") {
          reject(new Error(`cannot run ${this.binary}: run \`platy bootstrap pi\` again, or set PLATYPUS_MCP_BIN`));
        } else if (error.killed) {
          reject(new Error(`platy did not answer in ${timeout} ms; PLATYPUS_PI_TIMEOUT_MS sets this limit`));
        } else {
          reject(new Error(stderr.trim() || stdout.trim() || error.message));
        }
      });
      // A process that ends without reading is reported above.
      child.stdin?.on("error", () => undefined).end(input);
    });
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
