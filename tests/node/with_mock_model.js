// Usage: with_mock_model.js SCRIPT_JSON [COMMAND...]
//
// Starts the scripted model of mock_model.js and configures the agent CLIs for it in $HOME, which
// must be a scratch folder. It then runs the command with the environment that they need. Without
// a command, it prints that environment as a line of JSON and serves until it is killed.
import { spawn } from "node:child_process";
import { homedir, userInfo } from "node:os";
import { startMockModel } from "./mock_model.js";

const [scriptJson, command, ...commandArguments] = process.argv.slice(2);
if (homedir() === userInfo().homedir) throw new Error("set HOME to a scratch folder: its agent configuration is overwritten");
const needed = await startMockModel(JSON.parse(scriptJson), homedir());

if (command === undefined) {
  console.log(JSON.stringify(needed));
} else {
  const env = { ...process.env, ...needed };
  spawn(command, commandArguments, { env, stdio: "inherit" }).on("exit", (status) => process.exit(status ?? 1));
}
