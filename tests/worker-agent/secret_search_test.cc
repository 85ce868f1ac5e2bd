#include "worker-agent/secret_search.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/support/checks.h"

namespace platy {
namespace {

TEST(SecretSearchTest, OrdinarySettingsAreNoSecrets) {
  EXPECT_THAT(SecretsIn({{"GIT_CONFIG_KEY_0", "safe.directory"},
                         {"KEYBOARD", "international"},
                         {"TOKEN_URL", "https://example.com/token"},
                         {"SSH_KEY_FILE", "keys/deploy-key"},
                         {"STRIPE_PUBLISHABLE_KEY", "pk_made_up_12345"},
                         {"MAX_TOKENS", "100000000"},
                         {"JWT_TOKEN_EXPIRES_IN", "86400000"},
                         {"TOKEN_BACKEND", "database"},
                         {"SORT_KEYS", "created_at,updated_at"},
                         {"REQUIRED_KEYS", "createdAt,updatedAt"},
                         {"DB_AUTH", "SCRAM-SHA-256"},
                         {"PROXY_BYPASS", "intranet1,intranet2"},
                         {"PWD", "/no/such/folder"},
                         {"DB_PASSWORD", "postgres"},
                         {"API_TOKEN", "short"},
                         {"API_SECRET", "your-secret-here"},
                         {"DATABASE_URL", "postgres://localhost:5432/shop"}}),
              IsEmpty());
  EXPECT_THAT(SecretsInFile("local.py", "key: created_at\nSECRET_KEY = os.environ['KEY']\n"),
              IsEmpty());
}

TEST(SecretSearchTest, SecretsAreReadFromTheUsualFormats) {
  for (const char* text :
       {"export PGPASSWORD=made-up-1 # mine\n", "A=1\r\nSECRET_KEY_BASE='made-up-1'\r\n",
        R"({"user": "somebody-else", "apiKey": "made-up-1"})", "db:\n  password: made-up-1\n",
        "//registry.example.com/:_authToken=made-up-1\n", "URL=mysql://me:made-up-1@db/shop\n"}) {
    EXPECT_THAT(SecretsInFile("settings", text), ElementsAre(testing::Key("made-up-1"))) << text;
  }
  EXPECT_EQ(SecretsInFile("config/master.key", "0123456789abcdef\n"),
            (NamedSecrets{{"0123456789abcdef", "config/master.key"}}));
}

TEST(SecretSearchTest, ASecretMayBeOnePartOfAValue) {
  for (const char* text :
       {"DB=\"Server=db;Password=Zq8vLm2pXw9r;Encrypt=true\"",
        "API_KEYS=Hh7kPq3nVt5s, Zq8vLm2pXw9r",
        "JDBC=jdbc:postgresql://db/shop?password=Zq8vLm2pXw9r&ssl=true", "DBPASS=Zq8vLm2pXw9r"}) {
    const std::pair<std::string, std::string> variable =
        absl::StrSplit(text, absl::MaxSplits('=', 1));
    EXPECT_THAT(SecretsInFile(".env", text), Contains(testing::Key("Zq8vLm2pXw9r"))) << text;
    EXPECT_THAT(SecretsIn({variable}), Contains(testing::Key("Zq8vLm2pXw9r"))) << text;
  }
  EXPECT_THAT(SecretsInFile("settings.xml", "<id>releases</id>\n<password>made-up-1</password>"),
              ElementsAre(testing::Key("made-up-1")));
}

TEST(SecretSearchTest, AFingerprintFindsItsSecretAnywhereAndDoesNotHoldIt) {
  v1::ScreeningRules rules;
  *rules.add_secrets() = FingerprintOf("made-up-1", "TOKEN");
  EXPECT_THAT(rules.SerializeAsString(), Not(HasSubstr("made-up")));
  const SecretSearch search(rules);
  for (const char* text : {"made-up-1", "xmade-up-1", "made-up-made-up-1x"})
    EXPECT_EQ(search.Find(text), (NamedSecrets{{"made-up-1", "TOKEN"}})) << text;
  for (const char* text : {"", "made-up-", "made-up-2"}) EXPECT_THAT(search.Find(text), IsEmpty());
}

TEST(SecretSearchTest, APrivateKeyNeedsABody) {
  const std::string begin = "-----BEGIN RSA PRIVATE KEY-----";
  const std::string first(64, 'A');
  const std::string second(64, 'B');
  for (const char* gap : {"\n", "\r\n", "\\n", "\\n\" +\n    \""})
    EXPECT_THAT(PrivateKeysIn(absl::StrCat(begin, gap, first, gap, second)), ElementsAre(second));
  EXPECT_THAT(PrivateKeysIn("if (line == \"" + begin + "\") return true;"), IsEmpty());
  EXPECT_THAT(PrivateKeysIn(begin + "\n...\n-----END RSA PRIVATE KEY-----\n" + first), IsEmpty());
  EXPECT_THAT(PrivateKeysIn("-----BEGIN CERTIFICATE-----\n" + first), IsEmpty());
}

}  // namespace
}  // namespace platy
