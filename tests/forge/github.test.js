import { describe } from "node:test";

import { FakeGithub } from "./fake_github.js";
import { issueScenarios, pullRequestScenarios } from "./scenarios.js";

describe("a fake GitHub", { concurrency: 4, timeout: 600_000 }, () => {
  pullRequestScenarios(() => new FakeGithub().start());
  issueScenarios(() => new FakeGithub().start());
});
