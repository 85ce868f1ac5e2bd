// Changing parts of an item's file, and no other byte of it.
#ifndef PLATY_COORDINATOR_BACKLOG_ITEM_EDIT_H_
#define PLATY_COORDINATOR_BACKLOG_ITEM_EDIT_H_

#include <string>

#include "absl/status/statusor.h"

namespace platy {

// New lines get the file's own line ends.
class ItemEditor {
 public:
  // Gives front matter to a file that has none. Refuses one whose front matter cannot be found in
  // its bytes, such as one in UTF-16.
  static absl::StatusOr<ItemEditor> Open(const std::string& bytes);

  // `yaml` is the key with its value, in whole lines. A comment after a plain value stays.
  void SetKey(const std::string& key, const std::string& yaml);
  // Adds the section at the end if there is none. An empty `body` removes it.
  void SetSection(const std::string& title, const std::string& body);
  void SetBody(const std::string& body);
  // If the body has the line `from`, makes it `to`.
  void ReplaceLine(const std::string& from, const std::string& to);

  std::string bytes() const { return opening_ + front_ + rest_; }

 private:
  std::string WithLineEnds(const std::string& text) const;

  // Up to the front matter; its lines; and all from the closing `---` on.
  std::string opening_, front_, rest_;
  std::string line_end_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_ITEM_EDIT_H_
