// Pictures of the dashboard during a real run of a made-up backlog. The agent is scripted, and so
// are the costs that it reports. Usage: showcase.js FILE.png [FOLDER for every view]
import { DESKTOP, PHONE, launch, visit } from "./browser.js";
import { Project, pauseAt } from "./project.js";

/** Each item's title, the seconds that its agent takes, and its dependencies. @type {[string, number, ...number[]][]} */
const BACKLOG = [
  ["Define the ledger schema", 3],
  ["Parse ISO dates", 4],
  ["Round money to cents", 2],
  ["Import bank statements", 4, 1, 2],
  ["Post journal entries", 3, 1, 3],
  ["Convert currencies", 2, 3],
  ["Match duplicate payments", 3, 4],
  ["Close a month", 3, 4, 5],
  ["Report balances", 2, 5],
  ["Report in any currency", 2, 6, 9],
  ["Export to CSV", 2, 8, 9],
  ["Flag unusual payments", 2, 7],
  ["Back up the books", 5],
  ["Encrypt backups", 2, 13],
  ["Restore from a backup", 2, 14],
];

/** @param {number} number */
const idOf = (number) => `LED-${String(number).padStart(3, "0")}`;
/** @param {object} event */
const print = (event) => `echo '${JSON.stringify(event)}'`;
/** @param {object} block */
const act = (block) => print({ type: "assistant", message: { content: [block] } });
/** @param {string} command */
const runTool = (command) => act({ type: "tool_use", name: "Bash", input: { command } });

// It prints the events of Claude Code's protocol.
const AGENT = `
  read -r brief
  seconds=$(cat "$SCRATCH/$PLATY_ITEM_ID")
  ${act({ type: "text", text: "Reading the code that this touches." })}
  ${runTool("make test")}
  sleep "$seconds"
  mkdir -p src
  printf 'def %s(ledger):\\n    """Attempt %s."""\\n    return ledger.entries\\n' "step_\${PLATY_ITEM_ID#*-}" "$PLATY_ATTEMPT" > "src/$PLATY_ITEM_ID.py"
  case $PLATY_ITEM_ID/$PLATY_ATTEMPT in
    LED-005/1 | LED-006/*) touch broken ;;
    LED-007/*) ${print({ type: "control_request", request_id: "1", request: { subtype: "can_use_tool", tool_name: "Bash", input: { command: "pip install rapidfuzz" } } })}
      ${pauseAt("asking")} ;;
    LED-008/* | LED-015/*) ${runTool("pytest tests/")}; ${pauseAt("working")} ;;
    *) rm -f broken ;;
  esac
  echo '{"type":"result","is_error":false,"result":"Done, with tests.","usage":{"input_tokens":'$seconds'1400,"output_tokens":2100},"total_cost_usd":0.'$seconds'7}'`;
const CHECK = `sleep 1
  if [ -e broken ]; then echo "FAILED tests/test_money.py::test_half_even - assert 2.68 == 2.67"; exit 1; fi
  if [ "$PLATY_ITEM_ID" = LED-009 ]; then ${pauseAt("verifying")}; fi
  echo "42 passed"`;

const [picture, folder] = process.argv.slice(2);
const project = new Project("ledger");
const browser = await launch();
try {
  BACKLOG.forEach(([title, seconds, ...after], index) => {
    project.addItem(idOf(index + 1), { title, depends_on: after.map(idOf) });
    project.write(`../scratch/${idOf(index + 1)}`, `${seconds}\n`);
  });
  project.write("Makefile", "check:\n\t@sh check.sh\n");
  project.write("check.sh", CHECK);
  project.sh("git add -A");
  project.configure(AGENT, { verify: "make check", max_attempts: 2, budget_usd: 10 }, { kind: "claude" });
  for (const name of ["east", "west"]) project.start("worker", "--slots", "2", "--dir", `${project.scratch}/${name}`);
  project.start("run", "--workers", "0", "--wait");
  for (const pause of ["asking", "working", "verifying"]) await project.awaitPause(pause);

  const url = project.ui();
  const { page } = await visit(browser, url);
  await page.getByRole("option", { name: /LED-015.*Running/ }).waitFor();
  await page.getByRole("button", { name: "Retry LED-006" }).waitFor();
  const last = await page.getByRole("region", { name: "Dependencies" }).boundingBox();
  const clip = { x: 0, y: 0, width: DESKTOP.width, height: last ? last.y + last.height + 13 : DESKTOP.height };
  await page.screenshot({ path: picture, fullPage: true, clip });
  const places = [
    "",
    "view=graph",
    "view=timeline",
    "view=items",
    "item=LED-007",
    "item=LED-005",
    ...["log", "diff", "checks"].map((tab) => `item=LED-006&tab=${tab}`),
  ];
  for (const [name, viewport, colorScheme] of folder
    ? /** @type {const} */ ([
        ["light", DESKTOP, "light"],
        ["dark", DESKTOP, "dark"],
        ["phone", PHONE, "light"],
      ])
    : []) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    for (const [index, place] of places.entries()) {
      await page.goto(`${new URL(url).origin}/#${place}`);
      await page.waitForTimeout(500);
      await page.screenshot({ path: `${folder}/${name}-${index}.png`, fullPage: place === "" });
    }
  }
} finally {
  await browser.close();
  project.remove();
}
