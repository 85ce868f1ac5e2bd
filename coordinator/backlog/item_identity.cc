#include "coordinator/backlog/item_identity.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/git/repository.h"
#include "coordinator/backlog/closure.h"

namespace platy {

std::string DigestOf(const v1::Item& item) {
  std::string text =
      absl::StrReplaceAll(absl::StrCat(item.title(), item.body()), {{"[x]", "[]"}, {"[X]", "[]"}});
  std::erase_if(text, absl::ascii_isspace);
  return git::HashBlob(text).substr(0, 12);
}

std::string LandingTrailers(const v1::TaskSpec& task, bool closes_item) {
  std::string lines = absl::StrCat(kTaskTrailer, ": ", task.id(), "\n");
  if (closes_item) absl::StrAppend(&lines, kClosesTrailer, ": ", task.item_id(), "\n");
  return lines;
}

}  // namespace platy
