// YAML as a tree, built from yaml-cpp's events. Its own tree has no limits: a few bytes can make it
// loop, or stand for more than memory holds.
#ifndef PLATY_COORDINATOR_BACKLOG_YAML_TREE_H_
#define PLATY_COORDINATOR_BACKLOG_YAML_TREE_H_

#include <cstddef>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace platy {

// All three count an alias as that which it stands for.
inline constexpr size_t kDeepestYaml = 64;
inline constexpr size_t kMostYamlValues = 200'000;
inline constexpr size_t kMostYamlTextBytes = 16 << 20;

struct YamlNode {
  enum Kind { kNull, kScalar, kList, kMap };

  Kind kind = kNull;
  // From 0.
  int line = 0;
  std::string text;
  // A list's entries; or a mapping's keys, each followed by its value. Aliases share theirs.
  std::vector<std::shared_ptr<const YamlNode>> children;
  // YAML has taken a part of what was written for something else: a leading `!word` for a tag, or
  // an ending such as ` #12` for a comment.
  bool lost_start = false;
  std::string lost_end;
  // It was written on several lines, without quotes, and YAML has joined them.
  bool joined = false;
};

struct YamlError {
  // From 0.
  int line = 0;
  std::string message;
};

// `text` is UTF-8 with LF, and holds at most one document. Without one, the node is kNull.
std::variant<std::shared_ptr<const YamlNode>, YamlError> ParseYaml(const std::string& text);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_YAML_TREE_H_
