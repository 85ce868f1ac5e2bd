import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Platy } from "./binary.ts";
import { describe, isProject, readStatus, type Status } from "./status.ts";

const KEY = "platy";
const POLL_MS = 3000;

/** The status above the editor. It follows a run by itself, and stays away outside a project. */
export class Widget {
  private status: Status | undefined;
  private visible = true;
  private timer: NodeJS.Timeout | undefined;
  // Only the newest reading is drawn, and none after its session has ended.
  private readings = 0;

  constructor(private readonly platy: Platy) {}

  async refresh(context: ExtensionContext): Promise<Status> {
    const reading = this.stop();
    const status = await readStatus(this.platy, context.cwd);
    if (reading !== this.readings) return status;
    this.status = status;
    this.draw(context);
    if (context.hasUI && "runs" in status && status.runs.length > 0) {
      this.timer = setTimeout(() => void this.refresh(context), POLL_MS).unref();
    }
    return status;
  }

  async cached(context: ExtensionContext): Promise<Status> {
    return this.status ?? this.refresh(context);
  }

  /** Without `visible`, toggles. */
  show(context: ExtensionContext, visible = !this.visible): void {
    this.visible = visible;
    this.draw(context);
  }

  stop(): number {
    clearTimeout(this.timer);
    return ++this.readings;
  }

  private draw(context: ExtensionContext): void {
    const status = this.visible ? this.status : undefined;
    if (context.hasUI) context.ui.setWidget(KEY, status && isProject(status) ? describe(status) : undefined);
  }
}
