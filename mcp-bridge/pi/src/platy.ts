import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { registerCommands, tell } from "./commands.ts";
import { messageOf, Platy } from "./binary.ts";
import { describe, isProject, type Status } from "./status.ts";
import { registerTools } from "./tools.ts";
import { Widget } from "./widget.ts";

const DIRECTION = ["docs/product.md", "docs/architecture.md", "docs/testing.md", "docs/engineering.md"];

function contextForModel(status: Status): string {
  if ("problem" in status || !isProject(status)) return "";
  const documents = DIRECTION.filter((path) => existsSync(join(status.session.root, path)));
  return [
    "\n\n## Platy",
    "This project's backlog is kept by Platy. Its tool NAME is platypus_NAME here; call one that you do not have through platypus_call_tool.",
    ...describe(status),
    documents.length > 0
      ? `Before you plan or design, read ${documents.join(", ")}.`
      : "The project's direction is not written down; /platy-direction does that.",
  ].join("\n");
}

export default async function platyExtension(pi: ExtensionAPI): Promise<void> {
  const platy = new Platy();
  const widget = new Widget(platy);
  registerCommands(pi, platy, widget);
  const problem = await registerTools(pi, platy, widget).catch(messageOf);

  pi.on("session_start", (_event, context) => {
    if (problem !== undefined) tell(context, `Platy's tools are missing: ${problem}`, "error");
    else if (context.hasUI) void widget.refresh(context);
  });
  pi.on("session_shutdown", () => void widget.stop());
  pi.on("before_agent_start", async (event, context) => ({
    systemPrompt: event.systemPrompt + contextForModel(await widget.refresh(context)),
  }));
}
