#include "coordinator/backlog/yaml_tree.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"

namespace platy {
namespace {

using NodePtr = std::shared_ptr<const YamlNode>;

YamlError TooManyValues(int line) {
  return {line, absl::StrCat("the YAML holds more than ", kMostYamlValues,
                             " values, counting those that its aliases stand for")};
}

// Throws a YamlError, which is the only way to stop the parser.
class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(absl::string_view text) : text_(text) {}

  NodePtr root() const { return root_ != nullptr ? root_ : std::make_shared<YamlNode>(); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The parser gives an empty document for a token that it cannot use, and does not move on.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      throw YamlError{mark.line, absl::StrCat("not valid YAML: a stray \"",
                                              OneLine(Head(From(mark), 1)), "\"")};
    }
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Open(YamlNode::kNull, mark, anchor);
    Close();
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    YamlNode& node = Open(YamlNode::kScalar, mark, anchor);
    node.text = value;
    absl::string_view written = From(mark);
    node.lost_start = absl::StartsWith(written, "!") && !absl::StartsWith(tag, "tag:yaml.org,");
    if (tag == "?") {
      // Looks no further than the value reaches, because a line may hold thousands.
      const absl::string_view start = written.substr(0, value.size());
      const size_t end = start.find('\n');
      node.joined =
          end != start.npos &&
          absl::StartsWith(value, absl::StripTrailingAsciiWhitespace(start.substr(0, end)));
    }
    if (tag == "?" && absl::ConsumePrefix(&written, value) && absl::StartsWith(written, " #") &&
        written.size() > 2 && absl::ascii_isdigit(written[2])) {
      node.lost_end = std::string(written.substr(0, written.find('\n')));
    }
    Charge({.bytes = value.size() + node.lost_end.size()}, mark);
    Close();
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YamlError{mark.line, "an alias stands inside its own value"};
    Charge(found->second.size, mark);
    Attach(found->second.node, found->second.size.depth);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    Open(YamlNode::kList, mark, anchor);
  }
  void OnSequenceEnd() override { Close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    Open(YamlNode::kMap, mark, anchor);
  }
  void OnMapEnd() override { Close(); }

 private:
  struct Size {
    size_t values = 0;
    size_t bytes = 0;
    size_t depth = 0;
  };
  struct Anchored {
    NodePtr node;
    Size size;
  };
  struct Unfinished {
    std::shared_ptr<YamlNode> node;
    YAML::anchor_t anchor;
    Size total_before;
    size_t depth;
  };

  absl::string_view From(const YAML::Mark& mark) const {
    return absl::ClippedSubstr(text_, mark.pos);
  }

  void Charge(const Size& size, const YAML::Mark& mark) {
    if (open_.size() + size.depth > kDeepestYaml) {
      throw YamlError{mark.line, absl::StrCat("the YAML is nested too deeply; the limit is ",
                                              kDeepestYaml, " levels")};
    }
    if ((total_.values += size.values) > kMostYamlValues) throw TooManyValues(mark.line);
    if ((total_.bytes += size.bytes) > kMostYamlTextBytes) {
      throw YamlError{mark.line, absl::StrCat("the YAML's aliases stand for more than ",
                                              kMostYamlTextBytes >> 20, " MB")};
    }
  }

  YamlNode& Open(YamlNode::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.empty() && root_ != nullptr && kind != YamlNode::kNull) {
      throw YamlError{mark.line, "a second YAML document starts here"};
    }
    const Size before = total_;
    const size_t depth = kind == YamlNode::kList || kind == YamlNode::kMap ? 1 : 0;
    Charge({.values = 1, .depth = depth}, mark);
    open_.push_back({std::make_shared<YamlNode>(YamlNode{kind, mark.line}), anchor, before, depth});
    return *open_.back().node;
  }

  void Close() {
    const Unfinished done = std::move(open_.back());
    open_.pop_back();
    if (done.anchor != YAML::NullAnchor) {
      anchors_[done.anchor] = {done.node,
                               {total_.values - done.total_before.values,
                                total_.bytes - done.total_before.bytes, done.depth}};
    }
    Attach(done.node, done.depth);
  }

  void Attach(NodePtr node, size_t depth) {
    if (!open_.empty()) {
      open_.back().node->children.push_back(std::move(node));
      open_.back().depth = std::max(open_.back().depth, depth + 1);
    } else if (node->kind != YamlNode::kNull) {
      root_ = std::move(node);
    }
  }

  const absl::string_view text_;
  int document_start_ = -1;
  NodePtr root_;
  std::vector<Unfinished> open_;
  std::map<YAML::anchor_t, Anchored> anchors_;
  Size total_;
};

// What the parser would take wrongly, or only at great cost: it ends the text at a Ctrl-D, adds
// a DOS editor's Ctrl-Z to the last value, and reads to a bracket's end before it reports any
// value.
std::optional<YamlError> Screen(absl::string_view text) {
  int line = 0;
  size_t separators = 0;
  for (const char c : text) {
    if (c == '\n') {
      ++line;
    } else if (c == '\x04' || c == '\x1A') {
      return YamlError{line, absl::StrFormat("remove the control character 0x%02X", c)};
    } else if (absl::StrContains("[{,", c) && ++separators > kMostYamlValues) {
      return TooManyValues(line);
    }
  }
  return std::nullopt;
}

// The parser notices an unclosed bracket or quote only later; this finds the line that opened it.
template <typename Predicate>
int FirstLineThat(const std::vector<absl::string_view>& lines, int noticed, Predicate is_open) {
  for (int line = 0; line < noticed; ++line) {
    const auto count = [&](char c) {
      return std::count(lines[line].begin(), lines[line].end(), c);
    };
    if (is_open(lines[line], count)) return line;
  }
  return noticed;
}

bool LacksSpaceAfterColon(absl::string_view line) {
  line =
      absl::StripLeadingAsciiWhitespace(absl::StripPrefix(absl::StripAsciiWhitespace(line), "- "));
  const size_t end = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
  return end != 0 && end < line.size() - 1 && line[end] == ':' &&
         !absl::StrContains(" \t/", line[end + 1]);
}

YamlError Explain(const YAML::Exception& error, absl::string_view text) {
  const std::vector<absl::string_view> lines = absl::StrSplit(text, '\n');
  const int line = std::clamp(error.mark.line, 0, static_cast<int>(lines.size()) - 1);
  if (absl::StrContains(error.msg, "flow not found")) {
    const auto is_open = [](absl::string_view, const auto& count) {
      return count('[') + count('{') > count(']') + count('}');
    };
    return {FirstLineThat(lines, line, is_open), "not valid YAML: a bracket is not closed"};
  }
  if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
    const auto is_open = [](absl::string_view content, const auto& count) {
      return count('"') % 2 != 0 || (count('\'') % 2 != 0 && absl::StrContains(content, " '"));
    };
    return {FirstLineThat(lines, line, is_open), "not valid YAML: a quote is not closed"};
  }
  // Such a line is taken for text, and is noticed only at the next key.
  for (int before = std::max(line - 1, 0); before <= line; ++before) {
    if (!LacksSpaceAfterColon(lines[before])) continue;
    return {before, "not valid YAML: the colon needs a plain space after it"};
  }
  const absl::string_view near = lines[line];
  const char* advice = absl::StrContains(near.substr(0, near.find_first_not_of(" \t")), '\t')
                           ? "; indent with spaces, not tabs"
                       : absl::StartsWith(near, "```") ? "; remove the ``` lines around the YAML"
                       : error.msg == YAML::ErrorMsg::MAP_VALUE
                           ? "; check the indentation, and quote a value that holds \": \""
                       : absl::StrContains(error.msg, "anchor")
                           ? "; quote a value that starts with * or &"
                           : "";
  return {line, absl::StrCat("not valid YAML: ", OneLine(error.msg), advice)};
}

}  // namespace

std::variant<NodePtr, YamlError> ParseYaml(const std::string& text) {
  if (std::optional<YamlError> error = Screen(text)) return *std::move(error);
  // If the text ends with a line end, the parser lets an unclosed quote swallow the rest.
  std::istringstream input(absl::EndsWith(text, "\n") ? text + "#" : text);
  TreeBuilder builder(text);
  try {
    for (YAML::Parser parser(input); parser.HandleNextDocument(builder);) continue;
  } catch (const YamlError& error) {
    return error;
  } catch (const YAML::Exception& error) {
    return Explain(error, text);
  }
  return builder.root();
}

}  // namespace platy
