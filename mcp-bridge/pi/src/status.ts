// Where the project stands, and that in words.
import { messageOf, type Platy } from "./binary.ts";

interface Session {
  root: string;
  errors: string[];
  recommended_tool: string;
  reason: string;
  status: { platy_yaml: boolean; backlog_items: number };
  queue: {
    next_ready_item_id: string | null;
    ready_count: number;
    blocked_count: number;
    active_count: number;
    inventory: { closed_count: number; dependency_blocked_count: number };
  };
}

interface Run {
  run_id: string;
  total: number;
  landed: number;
  jobs: { item_id: string; activity: string }[];
}

export type Status = { session: Session; runs: Run[] } | { problem: string };

const MOST_JOBS_SHOWN = 4;

export async function readStatus(platy: Platy, cwd: string): Promise<Status> {
  try {
    const session = await platy.read<Session>("inspect_session", {}, cwd);
    if (session.queue.active_count === 0) return { session, runs: [] };
    const { runs } = await platy.read<{ runs: Run[] }>("inspect_progress", { limit: 1 }, cwd);
    return { session, runs };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

export function isProject(status: Status): boolean {
  return "problem" in status || status.session.status.platy_yaml || status.session.status.backlog_items > 0;
}

export function describeNext(status: Status): string {
  if ("problem" in status) return `Platy: ${status.problem}`;
  return `Next: ${status.session.recommended_tool}. ${status.session.reason}`;
}

export function describe(status: Status): string[] {
  if ("problem" in status) return [describeNext(status)];
  const { queue, errors } = status.session;
  const blocked = queue.blocked_count + queue.inventory.dependency_blocked_count;
  return [
    `Platy: ${queue.ready_count} ready, ${queue.active_count} active, ${blocked} blocked, ${queue.inventory.closed_count} closed`,
    ...status.runs.flatMap((run) => [
      `${run.run_id}: ${run.landed} of ${run.total} landed`,
      ...run.jobs.slice(0, MOST_JOBS_SHOWN).map((job) => `  ${job.item_id} ${job.activity}`),
    ]),
    ...errors.slice(0, 1).map((error) => `Problem: ${error}`),
    describeNext(status),
  ];
}
