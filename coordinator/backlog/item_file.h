// The files of items and epics: Markdown, after YAML front matter if there is any.
#ifndef PLATY_COORDINATOR_BACKLOG_ITEM_FILE_H_
#define PLATY_COORDINATOR_BACKLOG_ITEM_FILE_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "coordinator/rules/scheduling/surfaces.h"
#include "platy/v1/project.pb.h"

namespace platy {

// The most that an item, an epic, a plan or platy.yaml may hold.
inline constexpr size_t kMaxProjectFileBytes = 1 << 20;

// The area and the epic of an item that names none. There need be no such epic.
inline constexpr char kGeneral[] = "general";

// Capital letters, a hyphen and three digits or more, as Platy gives them out.
bool IsNumberedId(absl::string_view text);

// That, or what any other file's name stands for, such as FIX-LOGIN.
bool IsItemId(absl::string_view text);

// An item's id, `-T` and digits.
bool IsTaskId(absl::string_view text);

// The text itself if it is no task's id.
std::string ItemOfTask(const std::string& task_id);

// Ids in the order that people expect: PROJ-999 before PROJ-1000.
struct ByItemId {
  bool operator()(absl::string_view a, absl::string_view b) const;
};

// The id that a file's name stands for.
std::string IdFromPath(const std::string& path);

// The one spelling of an epic's name.
std::string EpicId(absl::string_view name);

// `path` is relative to the project. The item's id comes from the file's name. It has none if the
// file is named like a template, or like notes on another item.
v1::Item ParseItem(const std::string& path, absl::string_view bytes);
v1::Epic ParseEpic(const std::string& path, absl::string_view bytes);

// Any word is a type.
void SetType(const std::string& word, v1::Item& item);

// Each key that is set, with its lines, in the order in which they are written.
using FrontMatter = std::vector<std::pair<std::string, std::string>>;
FrontMatter FormatKeys(const v1::Item& item);

// The front matter and the body. Whatever text the fields hold, ParseItem gives it back.
std::string FormatItem(const v1::Item& item);

// A YAML scalar on one line, quoted only if it has to be.
std::string YamlScalar(const std::string& text);
// Whole lines for a key, which is given with its indentation.
std::string YamlText(absl::string_view key, const std::string& value);
std::string YamlList(absl::string_view key, const Strings& values);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_ITEM_FILE_H_
