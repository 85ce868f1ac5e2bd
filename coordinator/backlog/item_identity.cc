#include "coordinator/backlog/item_identity.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/git/repository.h"
#include "coordinator/backlog/trailers.h"

namespace platy {
namespace {

// A digest has so many digits for the title alone, and then so many for the title and the body.
constexpr size_t kTitleDigits = 6;
constexpr size_t kTextDigits = 10;
constexpr size_t kLongestUid = 64;

std::string HashOfText(const std::string& text, size_t digits) {
  std::string plain = absl::StrReplaceAll(text, {{"[x]", "[]"}, {"[X]", "[]"}});
  std::erase_if(plain, absl::ascii_isspace);
  return git::HashBlob(plain).substr(0, digits);
}

std::string ItemTrailerLine(const std::string& id, const std::string& uid,
                            const std::string& digest) {
  if (uid.empty() && digest.empty()) return "";
  return absl::StrCat(kItemTrailer, ": ", id, uid.empty() ? "" : " uid=", UidInTrailers(uid),
                      digest.empty() ? "" : " digest=", digest, "\n");
}

}  // namespace

std::string DigestOf(const v1::Item& item) {
  return HashOfText(item.title(), kTitleDigits) +
         HashOfText(item.title() + item.body(), kTextDigits);
}

bool HaveSameTitle(const std::string& digest, const std::string& other_digest) {
  return digest.compare(0, kTitleDigits, other_digest, 0, kTitleDigits) == 0;
}

std::string UidInTrailers(const std::string& uid) {
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  return uid.size() <= kLongestUid && std::all_of(uid.begin(), uid.end(), is_plain)
             ? uid
             : git::HashBlob(uid);
}

v1::ItemIdentity IdentityOf(const v1::Item& item) {
  v1::ItemIdentity identity;
  identity.set_id(absl::AsciiStrToUpper(item.id()));
  identity.set_uid(UidInTrailers(item.uid()));
  identity.set_digest(DigestOf(item));
  return identity;
}

std::string IdentityTrailer(const v1::Item& item) {
  return ItemTrailerLine(item.id(), item.uid(), DigestOf(item));
}

std::string LandingTrailers(const v1::TaskSpec& task, bool closes_item) {
  std::string lines = absl::StrCat(kTaskTrailer, ": ", task.id(), "\n");
  if (closes_item) absl::StrAppend(&lines, kClosesTrailer, ": ", task.item_id(), "\n");
  return lines + ItemTrailerLine(task.item_id(), task.item_uid(), task.item_digest());
}

}  // namespace platy
