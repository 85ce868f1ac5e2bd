// Real build tools in the sandbox, with no setting and no cache folder yet. Each fetches a
// dependency from a source in the scratch folder, so no registry is asked for anything.
#include "tests/support/sandboxed_project.h"

namespace platy {
namespace {

class SandboxToolsTest : public SandboxedProject {
 protected:
  void SetUp() override {
    // Debian's tools, since one from a version manager looks for itself in the real home.
    env()["PATH"] = "/usr/bin:/bin";
    SandboxedProject::SetUp();
  }

  void ExpectToFill(const std::string& verify, const std::string& path_in_home) {
    Configure(kWriteOwnFile, {{"verify", verify}, {"max_attempts", 1}});
    ExpectLanded();
    Sh("cd; ls -d " + path_in_home);
  }
};

TEST_P(SandboxToolsTest, Npm) {
  env()["PATH"] += ":" + GetEnv("PATH");
  Write("package.json", R"({"name": "a", "version": "1.0.0"})");
  ExpectToFill(R"sh(npm cache add "./$(npm pack -s)")sh", ".npm/_cacache");
}

TEST_P(SandboxToolsTest, Ccache) {
  Write("a.c", "int a;\n");
  ExpectToFill("ccache cc -c a.c", ".cache/ccache");
}

TEST_P(SandboxToolsTest, Cargo) {
  Sh(R"(cd "$SCRATCH"; cargo new -q --lib rates; cd rates; git add -A; git commit -qm Rates)");
  Write("Cargo.toml", absl::StrCat("[package]\nname = 'shop'\nversion = '1.0.0'\n[dependencies]\n",
                                   "rates = {git = 'file://", scratch(), "/rates'}\n"));
  Write("src/lib.rs", "extern crate rates;\n");
  ExpectToFill("cargo check", ".cargo/git/checkouts/rates-*");
}

TEST_P(SandboxToolsTest, Go) {
  Sh(R"sh(cd "$SCRATCH"; module=example.com/rates; mkdir -p $module@v1.0.0 proxy/$module/@v
        echo 'package rates' > $module@v1.0.0/rates.go
        echo "module $module" > proxy/$module/@v/v1.0.0.mod
        echo '{"Version": "v1.0.0"}' > proxy/$module/@v/v1.0.0.info
        git init -q; git add $module@v1.0.0
        git archive -o proxy/$module/@v/v1.0.0.zip $(git write-tree):$module@v1.0.0 \
          --prefix $module@v1.0.0/)sh");
  env()["GOPROXY"] = "file://" + scratch() + "/proxy";
  env()["GOSUMDB"] = "off";
  Write("go.mod", "module shop\ngo 1.19\nrequire example.com/rates v1.0.0\n");
  Write("shop.go", "package shop\nimport _ \"example.com/rates\"\n");
  ExpectToFill("go build -mod=mod ./...", "go/pkg/mod/example.com/rates@v1.0.0 .cache/go-build");
}

TEST_P(SandboxToolsTest, Maven) {
  const std::string rates =
      "<groupId>example</groupId><artifactId>rates</artifactId><version>1</version>";
  const std::string start = "<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>";
  Must(WriteFile(scratch() + "/example/rates/1/rates-1.pom", start + rates + "</project>"));
  Write("pom.xml", absl::StrCat(start, "<parent>", rates, "</parent><artifactId>shop</artifactId>",
                                "<repositories><repository><id>central</id><url>file://", scratch(),
                                "</url></repository></repositories></project>"));
  // Java takes the home from the password file.
  env()["MAVEN_OPTS"] = "-Duser.home=" + env()["HOME"];
  ExpectToFill("mvn -q validate", ".m2/repository/example/rates/1/rates-1.pom");
}

INSTANTIATE_TEST_SUITE_P(, SandboxToolsTest, testing::Bool(), SandboxedProject::NameOf);

}  // namespace
}  // namespace platy
