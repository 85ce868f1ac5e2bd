import { describe } from "node:test";

import { FakeGitlab } from "./fake_gitlab.js";
import { issueScenarios, pullRequestScenarios } from "./scenarios.js";

describe("a fake GitLab", { concurrency: 4, timeout: 600_000 }, () => {
  pullRequestScenarios(() => new FakeGitlab().start());
  issueScenarios(() => new FakeGitlab().start());
});
