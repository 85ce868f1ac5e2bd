// The /platy commands and their keys.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { inPackage, messageOf, type Platy } from "./binary.ts";
import { describe, describeNext } from "./status.ts";
import type { Widget } from "./widget.ts";

const START_PATIENCE_MS = 30_000;

interface Doctor {
  checks: { name: string; status: string; summary: string; next_action?: string }[];
}

export function tell(context: ExtensionContext, text: string, level: "info" | "error" = "info"): void {
  if (context.hasUI) context.ui.notify(text, level);
  else process.stderr.write(`${text}\n`);
}

/** A file of commands/: a line that describes the command, then what it asks of the agent. */
function readPrompt(name: string): { description: string; text: string } {
  const [description = "", ...lines] = readFileSync(inPackage(`commands/${name}.md`), "utf8").split("\n");
  return { description, text: lines.join("\n").trim() };
}

function prompt(pi: ExtensionAPI, context: ExtensionContext, name: string, words: string): void {
  const added = words.trim() === "" ? "" : `\n\nI add: ${words.trim()}`;
  pi.sendUserMessage(readPrompt(name).text + added, context.isIdle() ? undefined : { deliverAs: "followUp" });
}

function registerDisplays(pi: ExtensionAPI, platy: Platy, widget: Widget): void {
  const display = (name: string, description: string, text: (context: ExtensionContext) => Promise<string>) =>
    pi.registerCommand(name, {
      description,
      async handler(_words, context) {
        try {
          tell(context, await text(context));
        } catch (error) {
          tell(context, `Platy: ${messageOf(error)}`, "error");
        }
      },
    });

  display("platy", "Show the backlog's status", async (context) => describe(await widget.cached(context)).join("\n"));
  for (const name of ["platy-refresh", "platypus-status"]) {
    display(name, "Read the backlog's status again", async (context) => describe(await widget.refresh(context)).join("\n"));
  }
  display("platy-next", "Show what to do next", async (context) => describeNext(await widget.refresh(context)));
  display("platy-ready", "Show the next item that can start", async (context) => {
    const status = await widget.refresh(context);
    const id = "session" in status ? status.session.queue.next_ready_item_id : null;
    if (id === null) return `No item is ready. ${describeNext(status)}`;
    const { title } = await platy.read<{ title: string }>("explain_item", { item_id: id }, context.cwd);
    return `${id} ${title}\n/platy-start begins it.`;
  });
  display("platy-doctor", "Check the project's set-up", async (context) => {
    const { checks } = await platy.read<Doctor>("doctor_snapshot", {}, context.cwd);
    return checks
      .map(({ status, name, summary, next_action }) => `${status} ${name}: ${summary}${next_action ? `\n     ${next_action}` : ""}`)
      .join("\n");
  });
  display("platy-hide", "Hide the status widget", (context) => {
    widget.show(context, false);
    return Promise.resolve("The widget is hidden; /platy-show brings it back.");
  });
  display("platy-show", "Show the status widget", async (context) => {
    widget.show(context, true);
    return describeNext(await widget.refresh(context));
  });
}

function registerPrompts(pi: ExtensionAPI): void {
  // Without a terminal Pi exits when a command returns, so there it waits for the agent.
  let onAgentStart: (() => void) | undefined;
  pi.on("agent_start", () => onAgentStart?.());

  for (const file of readdirSync(inPackage("commands")).filter((name) => name.endsWith(".md"))) {
    const name = file.replace(/\.md$/, "");
    pi.registerCommand(`platy-${name}`, {
      description: readPrompt(name).description,
      async handler(words, context) {
        const started = new Promise<void>((resolve) => (onAgentStart = resolve));
        prompt(pi, context, name, words);
        if (context.hasUI) return;
        await Promise.race([started, delay(START_PATIENCE_MS, undefined, { ref: false })]);
        await context.waitForIdle();
      },
    });
  }
}

export function registerCommands(pi: ExtensionAPI, platy: Platy, widget: Widget): void {
  registerDisplays(pi, platy, widget);
  registerPrompts(pi);
  pi.registerShortcut("ctrl+shift+b", {
    description: "Show or hide Platy's status",
    handler: (context) => widget.show(context),
  });
  pi.registerShortcut("ctrl+shift+r", {
    description: "Read Platy's status again",
    handler: async (context) => void (await widget.refresh(context)),
  });
  pi.registerShortcut("ctrl+shift+n", {
    description: "Start the next backlog item",
    handler: (context) => prompt(pi, context, "start", ""),
  });
}
