#include <algorithm>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "mcp-bridge/bootstrap/settings_text.h"

namespace platy::mcp {
namespace {

constexpr char kSpace[] = " \t\r\n";

size_t SkipSpace(const std::string& text, size_t at) {
  return std::min(text.find_first_not_of(kSpace, at), text.size());
}

size_t StringEnd(const std::string& text, size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
  return std::min(at + 1, text.size());
}

// The text with spaces for its comments and its byte order mark, so that offsets stay the same.
std::string WithoutComments(std::string text) {
  if (absl::StartsWith(text, kByteOrderMark)) text.replace(0, kByteOrderMark.size(), "   ");
  for (size_t at = 0; at < text.size();) {
    size_t end = std::string::npos;
    if (text.compare(at, 2, "//") == 0) {
      end = std::min(text.find_first_of("\r\n", at), text.size());
    } else if (text.compare(at, 2, "/*") == 0) {
      end = text.find("*/", at + 2);
      if (end == std::string::npos) return text;
      end += 2;
    }
    if (end == std::string::npos) {
      at = text[at] == '"' ? StringEnd(text, at) : at + 1;
      continue;
    }
    for (; at < end; ++at) text[at] = text[at] == '\n' ? '\n' : ' ';
  }
  return text;
}

absl::StatusOr<Json> Parse(const std::string& text) {
  std::string plain = WithoutComments(text);
  if (SkipSpace(plain, 0) == plain.size()) return Json::object();
  for (size_t at = 0; at < plain.size(); at = plain[at] == '"' ? StringEnd(plain, at) : at + 1) {
    if (plain[at] != ',') continue;
    const char next = plain[SkipSpace(plain, at + 1)];
    if (next == '}' || next == ']') plain[at] = ' ';
  }
  ASSIGN_OR_RETURN(Json value, ParseJson(plain));
  if (!value.is_object()) return absl::InvalidArgumentError("it must hold a JSON object");
  return value;
}

// From here on `plain` is a text that parses, without its comments.

size_t ValueEnd(const std::string& plain, size_t at) {
  if (plain[at] == '"') return StringEnd(plain, at);
  if (plain[at] != '{' && plain[at] != '[') return plain.find_first_of(",]} \t\r\n", at);
  int depth = 0;
  do {
    if (plain[at] == '{' || plain[at] == '[') ++depth;
    if (plain[at] == '}' || plain[at] == ']') --depth;
    at = plain[at] == '"' ? StringEnd(plain, at) : at + 1;
  } while (depth > 0);
  return at;
}

// A member of an object, or an element of a list.
struct Child {
  std::string key;
  size_t start = 0, value = 0, end = 0;
};

std::vector<Child> ChildrenOf(const std::string& plain, size_t opening) {
  std::vector<Child> children;
  for (size_t at = SkipSpace(plain, opening + 1); plain[at] != '}' && plain[at] != ']';) {
    Child child = {absl::StrCat(children.size()), at, at};
    if (plain[opening] == '{') {
      const size_t key_end = StringEnd(plain, at);
      child.key = ParseJson(plain.substr(at, key_end - at)).value_or("").get<std::string>();
      child.value = SkipSpace(plain, SkipSpace(plain, key_end) + 1);
    }
    child.end = ValueEnd(plain, child.value);
    at = SkipSpace(plain, child.end);
    if (plain[at] == ',') at = SkipSpace(plain, at + 1);
    children.push_back(std::move(child));
  }
  return children;
}

// Writes in the layout that the text has.
class Editor {
 public:
  explicit Editor(std::string text)
      : text_(std::move(text)), plain_(WithoutComments(text_)), line_end_(LineEndOf(text_)) {
    const std::vector<Child> top = ChildrenOf(plain_, SkipSpace(plain_, 0));
    if (!top.empty())
      step_ = OnOneLine(SkipSpace(plain_, 0), top[0].start) ? "" : Indent(top[0].start);
  }

  std::string Set(const KeyPath& path, const Json& value) && {
    size_t at = SkipSpace(plain_, 0);
    for (size_t depth = 0; depth < path.size(); ++depth) {
      const std::vector<Child> children = ChildrenOf(plain_, at);
      // Of two equal keys, parsers take the later.
      const auto found = std::find_if(children.rbegin(), children.rend(),
                                      [&](const Child& child) { return child.key == path[depth]; });
      if (found == children.rend()) {
        Add(at, children, plain_[at] == '{' ? Dump(path[depth]) + ": " : "",
            Nested(path, depth + 1, value));
        return std::move(text_);
      }
      at = found->value;
    }
    const size_t end = ValueEnd(plain_, at);
    const bool flat = value.is_object() && OnOneLine(at, end);
    return text_.replace(at, end - at, flat ? Dump(value) : Render(value, Indent(at)));
  }

 private:
  bool OnOneLine(size_t from, size_t to) const { return plain_.find('\n', from) >= to; }

  std::string Indent(size_t offset) const {
    const size_t start = LineStart(text_, offset);
    return text_.substr(start, text_.find_first_not_of(" \t", start) - start);
  }

  std::string Render(const Json& value, const std::string& indent) const {
    if (!value.is_object() || value.empty() || step_.empty()) {
      if (!value.is_array()) return Dump(value);
      std::string list;
      for (const Json& element : value)
        absl::StrAppend(&list, list.empty() ? "" : ", ", Dump(element));
      return "[" + list + "]";
    }
    std::string members;
    for (const auto& member : value.items()) {
      absl::StrAppend(&members, members.empty() ? "" : ",", line_end_, indent, step_,
                      Dump(member.key()), ": ", Render(member.value(), indent + step_));
    }
    return absl::StrCat("{", members, line_end_, indent, "}");
  }

  // The new child goes last, after any comment that follows the others.
  void Add(size_t opening, const std::vector<Child>& children, const std::string& label,
           const Json& value) {
    const size_t closing = ValueEnd(plain_, opening) - 1;
    const size_t after = text_.find_last_not_of(kSpace, closing - 1) + 1;
    const bool had_comma =
        !children.empty() && plain_[SkipSpace(plain_, children.back().end)] == ',';
    const std::string comma = had_comma ? "," : "";
    const bool flat = OnOneLine(opening, closing) && (!children.empty() || step_.empty());
    if (flat) {
      text_.insert(after, absl::StrCat(children.empty() ? "" : " ", label, Dump(value), comma));
    } else {
      const std::string indent = children.empty() || OnOneLine(opening, children.back().start)
                                     ? Indent(opening) + step_
                                     : Indent(children.back().start);
      const size_t line_break = std::min(text_.find_first_of("\r\n", after), closing);
      text_.insert(line_break,
                   absl::StrCat(line_end_, indent, label, Render(value, indent), comma,
                                line_break == closing ? line_end_ + Indent(opening) : ""));
    }
    if (!children.empty() && !had_comma) text_.insert(children.back().end, ",");
  }

  std::string text_;
  const std::string plain_;
  const std::string line_end_;
  // One level of indentation; empty in a text that has none.
  std::string step_ = "  ";
};

absl::StatusOr<std::string> Set(const std::string& text, const KeyPath& path, const Json& value) {
  const bool blank = SkipSpace(WithoutComments(text), 0) == text.size();
  if (!blank) return Editor(text).Set(path, value);
  const std::string line_end = LineEndOf(text);
  const bool ended = text.empty() || text.back() == '\n' || text == kByteOrderMark;
  return Editor(absl::StrCat(text, ended ? "" : line_end, "{}", line_end)).Set(path, value);
}

}  // namespace

const Syntax kJsonSyntax = {Parse, Set};

}  // namespace platy::mcp
