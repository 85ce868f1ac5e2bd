// Typed tools, made from the binary's catalog when Pi starts, so that they always match it.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Platy, ToolDefinition } from "./binary.ts";
import type { Widget } from "./widget.ts";

// These are typed whichever sets are chosen: the commands ask for them by name.
const ALWAYS_TYPED = new Set(
  `call_tool inspect_toolsets inspect_session inspect_status inspect_work_queue inspect_queue_status
   inspect_workflow_config doctor_snapshot init_project list_backlog validate_backlog get_backlog_item
   create_backlog_item create_backlog_items update_backlog_item write_task_plan validate_task_plan
   inspect_task_plan list_task_plans prepare_work dispatch_ready_work complete_backlog_item finish_work
   inspect_integration_gates integrate_worker_result record_evidence record_finding list_findings
   validate_findings update_finding_disposition events_replay`.split(/\s+/),
);

function compact(text: string): string {
  try {
    return JSON.stringify(JSON.parse(text));
  } catch {
    return text;
  }
}

function register(pi: ExtensionAPI, platy: Platy, widget: Widget, tool: ToolDefinition): void {
  pi.registerTool({
    name: `platypus_${tool.name}`,
    label: `Platy: ${tool.name.replaceAll("_", " ")}`,
    description: tool.description,
    parameters: tool.inputSchema,
    async execute(_id, input, signal, _onUpdate, context) {
      const reply = await platy.call(tool.name, input, context.cwd, signal);
      if (context.hasUI && !tool.annotations.readOnlyHint) await widget.refresh(context);
      const text = compact(reply.text);
      if (reply.failed) throw new Error(text);
      return { content: [{ type: "text", text }], details: {} };
    },
  });
}

export async function registerTools(pi: ExtensionAPI, platy: Platy, widget: Widget): Promise<void> {
  for (const tool of await platy.catalog()) {
    const chosen = platy.toolsets.some((set) => set === "all" || tool.toolsets.includes(set));
    if (chosen || ALWAYS_TYPED.has(tool.name)) register(pi, platy, widget, tool);
  }
}
