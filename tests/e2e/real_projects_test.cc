// Projects of real tools, set up by `platy init` alone. The agent is a script that runs the line of
// its brief that starts with "RUN ". No registry is asked for anything.
#include "tests/support/test_project.h"

namespace platy {
namespace {

class RealProjectTest : public testing::Test, protected TestProject {
 protected:
  // Whatever coding CLI this machine has is taken out again.
  void InitWithScriptedAgent() {
    Sh("git add -A . ':!node_modules' && git commit -qm Project");
    ASSERT_EQ(Platy({"init"}).exit_status, 0);
    Write(".git/agent.yaml", R"yaml(  agent: scripted
  agents:
    scripted:
      command: [sh, -ec, 'eval "$(sed -n "s/^RUN //p" | head -n 1)"']
  max_attempts: 1
  workers: 1
)yaml");
    Sh("sed -i -e '/^  agent:/d; /^  reviewer:/d; /budget_/d' -e '/^run:/r .git/agent.yaml' "
       "platy.yaml");
  }

  void Add(const std::string& title, const std::string& script) {
    Ask({"add", title, "--goal", "Do this:\n\nRUN " + script});
  }

  void ExpectOnlyTheFirstToLand(const std::string& changed_files) {
    Sh("git add platy.yaml backlog && git commit -qm Backlog && git tag start");
    const Json report = Ask({"run"}, 1);
    EXPECT_EQ(report["landed"], Json({"PROJ-001"})) << report;
    EXPECT_THAT(IdsOf(report["failed"]), ElementsAre("PROJ-002"));
    EXPECT_EQ(Sh("git diff --name-only start main | xargs"), changed_files);
  }
};

TEST_F(RealProjectTest, NpmWorkspaces) {
  env()["npm_config_offline"] = "true";
  env()["npm_config_update_notifier"] = "false";
  Write(".gitignore", "dist/\n");
  Write("package.json", R"({"name": "shop", "private": true, "workspaces": ["packages/*"]})");
  Write("packages/a-prices/package.json", R"({"name": "@shop/prices", "version": "1.0.0",
      "main": "dist/index.js", "scripts": {"build": "mkdir -p dist && cp src/*.js dist"}})");
  Write("packages/a-prices/src/index.js", "exports.total = (a, b) => a + b;\n");
  Write("packages/cart/package.json", R"({"name": "@shop/cart", "version": "1.0.0",
      "dependencies": {"@shop/prices": "1.0.0"}, "scripts": {"test": "node cart.test.js"}})");
  Write("packages/cart/cart.test.js",
        "require('assert').equal(require('@shop/prices').total(1, 2), 3);\n");
  // The checkout has a working copy of everything, which no check may find.
  Sh("npm install && npm run build -w @shop/prices");
  InitWithScriptedAgent();
  Add("Add a rate", "echo 'exports.rate = 2;' > packages/a-prices/src/rates.js");
  Add("Rename the entry", "cd packages/a-prices; mv src/index.js src/main.js");
  ExpectOnlyTheFirstToLand("packages/a-prices/src/rates.js");
  EXPECT_THAT(Platy({"why", "PROJ-002"}).out, HasSubstr("Cannot find module"));
}

// Packs Debian's pytest and wheel as wheels, for pip to install without a registry.
constexpr char kMakeWheels[] = R"py(
import glob, os, shutil, sys, zipfile
os.makedirs(sys.argv[1])
shutil.copy(glob.glob("/usr/share/python-wheels/setuptools-*.whl")[0], sys.argv[1])
os.chdir("/usr/lib/python3/dist-packages")
for name, parts, entry_points in (
        ("pytest", "pytest _pytest py.py pluggy iniconfig attr packaging", ""),
        ("wheel", "wheel", "[distutils.commands]\nbdist_wheel = wheel.bdist_wheel:bdist_wheel\n")):
    with zipfile.ZipFile(f"{sys.argv[1]}/{name}-1-py3-none-any.whl", "w", strict_timestamps=False) as wheel:
        for part in parts.split():
            for path in glob.glob(part + "/**/*.py", recursive=True) or glob.glob(part):
                wheel.write(path)
        for file, text in (("METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n"),
                           ("WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n"),
                           ("entry_points.txt", entry_points), ("RECORD", "")):
            wheel.writestr(f"{name}-1.dist-info/{file}", text)
)py";

TEST_F(RealProjectTest, PythonPackage) {
  env()["PATH"] = "/usr/bin:/bin";
  // pip's usual cache folder is one that jobs can read.
  const std::string wheels = env()["HOME"] + "/.cache/pip/offline";
  ASSERT_EQ(Try({"python3", "-c", kMakeWheels, wheels}).err, "")
      << "this test needs python3-venv, python3-pytest and python3-wheel";
  env()["PIP_NO_INDEX"] = "1";
  env()["PIP_FIND_LINKS"] = wheels;
  env()["PIP_COMPILE"] = "0";
  Write("pyproject.toml", R"([build-system]
requires = ["setuptools", "wheel"]
build-backend = "setuptools.build_meta"
[project]
name = "prices"
version = "1"
)");
  Write("src/prices/__init__.py", "def total(a, b):\n    return a + b\n");
  Write("tests/test_prices.py",
        "from prices import total\n\ndef test_total():\n    assert total(1, 2) == 3\n");
  InitWithScriptedAgent();
  // The user's own environment leads to the checkout, where the code still works.
  env()["PYTHONPATH"] = root() + "/src";
  Add("Add a rate", "echo 'RATE = 2' > src/prices/rates.py; .venv/bin/python -m pytest");
  Add("Subtract", "sed -i 's/a + b/a - b/' src/prices/__init__.py");
  ExpectOnlyTheFirstToLand("src/prices/rates.py");
  EXPECT_THAT(Platy({"why", "PROJ-002"}).out, HasSubstr("assert -1 == 3"));
}

}  // namespace
}  // namespace platy
