// The messages of protos/platy/v1 that the page reads, as JSON. Only the type checker loads this.

/**
 * @typedef {"running" | "merging" | "failed" | "cancelled" | "blocked" | "queued" | "ready" | "waiting" | "parked" | "closed"} State
 * @typedef {{input_tokens: number, output_tokens: number, cost_usd: number}} Usage
 * @typedef {{status: "completed" | "skipped" | "failed", summary: string}} Outcome
 * @typedef {{id: string, scope: string, title: string, detail: string}} Question
 * @typedef {{number: number, url: string}} PullRequest
 * @typedef {{kind: string, summary: string, detail: string}} Failure
 */

/**
 * @typedef {object} Item
 * @property {string} id
 * @property {string} title
 * @property {State} state
 * @property {string} reason
 * @property {string[]} depends_on
 * @property {boolean} in_run
 * @property {string} [task_state]
 * @property {string} [pause]
 * @property {{task_id: string, pause: string}[]} [paused_tasks]
 * @property {Question[]} [questions]
 * @property {number} [landed_at]
 * @property {string} [commit]
 * @property {boolean} [is_graph]
 * @property {boolean} [parked]
 * @property {PullRequest} [pull_request]
 */

/**
 * @typedef {object} Span
 * @property {string} id
 * @property {"attempt" | "verification" | "review"} kind
 * @property {string} item_id
 * @property {number} started_at
 * @property {number | null} ended_at
 * @property {"passed" | "failed" | "stopped" | null} end
 * @property {number} attempt
 * @property {string} worker
 * @property {Usage | null} usage
 */

/**
 * @typedef {object} Job
 * @property {string} item_id
 * @property {string} task_id
 * @property {"attempt" | "verification" | "review"} kind
 * @property {number} attempt
 * @property {string} worker
 * @property {number} elapsed_ms
 * @property {string} activity
 * @property {Usage | null} usage
 */

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {"running" | "stopping" | "finished" | "stopped"} state
 * @property {string} agent
 * @property {string} model
 * @property {boolean} model_was_chosen
 * @property {boolean} lands_only
 * @property {number} started_at
 * @property {Usage} usage
 * @property {{usd: number, tokens: number}} budget
 * @property {{total: number, landed: number, waiting_for: string | null, jobs: Job[]} | null} progress
 * @property {string} blocker
 * @property {string} result
 * @property {number} elapsed_ms
 */

/**
 * @typedef {object} Worker
 * @property {string} id
 * @property {string} name
 * @property {number} slots
 * @property {string[]} labels
 * @property {boolean} connected
 * @property {boolean} draining
 * @property {string | null} run_id
 * @property {string[]} attempts
 * @property {string[]} verifications
 */

/**
 * @typedef {object} Summary
 * @property {string} name
 * @property {string} branch
 * @property {boolean} starts_workers
 * @property {Run[]} runs
 * @property {{item_id: string, task_id: string, blocked: boolean, reason: string}[]} queue
 * @property {number} queue_length
 * @property {Worker[]} workers
 * @property {string[]} warnings
 * @property {{name: string, takes_model: boolean}[]} agents
 * @property {string} default_agent
 * @property {number} default_workers
 */

/** @typedef {{now: number, summary: Summary, items: Item[], spans: Span[], removed_items: string[]}} Update */

/**
 * @typedef {object} Attempt
 * @property {string} task_id
 * @property {number} number
 * @property {string} run_id
 * @property {string} agent
 * @property {number} started_at
 * @property {number | null} ended_at
 * @property {Failure | null} failure
 * @property {string} answer
 * @property {Usage | null} usage
 * @property {string} check_output
 * @property {string} [ending]
 * @property {string} [reviewed_commit]
 */

/**
 * @typedef {object} Landing
 * @property {string} task_id
 * @property {number} attempt
 * @property {string} state
 * @property {string | null} obstacle
 * @property {string} candidate
 * @property {Failure | null} failure
 * @property {boolean} [unverified]
 * @property {string[]} [altered]
 * @property {Failure} [altered_failure]
 */

/** @typedef {{kind: "guidance" | "rejection" | "revert", time: number, subject: string, text: string}} Remark */
/** @typedef {{path: string, text: string, body: string, version: string, remarks: Remark[]}} Description */
/** @typedef {{task_id: string, state: string, reason: string, failure: Failure | null}} Task */
/** @typedef {{state: State, reason: string, tasks: Task[], attempts: Attempt[], landings: Landing[]}} Explanation */
/** @typedef {{outcome: Outcome, files: string[], patch: string, truncated: boolean}} Diff */

/**
 * One of the page's views. Only the one that is shown is drawn.
 * @typedef {{element: HTMLElement, draw: () => void}} View
 */

export {};
