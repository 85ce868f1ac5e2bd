// toml++ reads a text and says where its values are, but cannot write it back as it was. So each
// change is made to the text, and is taken only if the result reads as what was meant.
#include <toml++/toml.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "mcp-bridge/bootstrap/settings_text.h"

namespace platy::mcp {
namespace {

absl::StatusOr<toml::table> ParseTable(const std::string& text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    return absl::InvalidArgumentError(absl::StrCat("not valid TOML: line ",
                                                   error.source().begin.line, ": ",
                                                   OneLine(std::string(error.description()))));
  }
}

// A table's keys come out sorted.
absl::StatusOr<Json> ParseToml(const std::string& text) {
  ASSIGN_OR_RETURN(const toml::table table, ParseTable(text));
  std::ostringstream json;
  json << toml::json_formatter(table);
  return ParseJson(json.str());
}

bool SameValue(const Json& a, const Json& b) {
  if (!a.is_object() || !b.is_object()) return a == b;
  if (a.size() != b.size()) return false;
  for (const auto& member : a.items()) {
    if (!SameValue(member.value(), Member(b, member.key()))) return false;
  }
  return true;
}

std::string RenderKey(const std::string& key) {
  const bool bare = !key.empty() && std::all_of(key.begin(), key.end(), [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-';
  });
  return bare ? key : Dump(key);
}

std::string Dotted(const KeyPath& path, size_t from) {
  return absl::StrJoin(path.begin() + from, path.end(), ".",
                       [](std::string* out, const std::string& key) { *out += RenderKey(key); });
}

std::string Render(const Json& value) {
  if (!value.is_structured()) return Dump(value);
  std::vector<std::string> parts;
  for (const auto& part : value.items())
    parts.push_back((value.is_object() ? RenderKey(part.key()) + " = " : "") +
                    Render(part.value()));
  return absl::StrCat(value.is_object() ? "{ " : "[", absl::StrJoin(parts, ", "),
                      value.is_object() ? " }" : "]");
}

// Columns count characters.
size_t OffsetOf(const std::string& text, toml::source_position position) {
  size_t at = absl::StartsWith(text, kByteOrderMark) ? kByteOrderMark.size() : 0;
  for (toml::source_index line = 1; line < position.line && at < text.size(); ++line)
    at = std::min(text.find('\n', at), text.size() - 1) + 1;
  for (toml::source_index column = 1; column < position.column && at < text.size(); ++column) {
    for (++at; at < text.size() && (text[at] & 0xC0) == 0x80;) ++at;
  }
  return at;
}

// A table that has a header, or that dotted keys or longer headers imply.
bool IsSection(const toml::node& node) {
  const toml::node* first = node.is_array_of_tables() ? node.as_array()->get(0) : &node;
  return first->is_table() && !first->as_table()->is_inline();
}

// Adds the numbers of the lines that define `node`.
void AddLines(const toml::node& node, std::set<toml::source_index>& lines) {
  const toml::source_region& source = node.source();
  const bool section = IsSection(node);
  for (auto line = source.begin.line; line <= (section ? source.begin.line : source.end.line);
       ++line)
    lines.insert(line);
  if (!section) return;
  if (const toml::table* table = node.as_table()) {
    for (const auto& [key, child] : *table) AddLines(child, lines);
  } else {
    for (const toml::node& child : *node.as_array()) AddLines(child, lines);
  }
}

std::string Without(std::string text, const toml::node& section) {
  std::set<toml::source_index> lines;
  AddLines(section, lines);
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    const size_t start = OffsetOf(text, {*line, 1});
    text.erase(start, OffsetOf(text, {*line + 1, 1}) - start);
  }
  return text;
}

std::string WithLineAt(std::string text, size_t at, const std::string& line) {
  const std::string line_end = LineEndOf(text);
  const bool at_line_start = at == OffsetOf(text, {1, 1}) || text[at - 1] == '\n';
  return text.insert(at, absl::StrCat(at_line_start ? "" : line_end, line, line_end));
}

std::string WithNewSection(const std::string& text, const KeyPath& path, const Json& table) {
  const std::string line_end = LineEndOf(text);
  const bool spaced = text.empty() || absl::EndsWith(text, line_end + line_end);
  std::string section = absl::StrCat(spaced ? "" : line_end, "[", Dotted(path, 0), "]");
  for (const auto& member : table.items())
    absl::StrAppend(&section, line_end, RenderKey(member.key()), " = ", Render(member.value()));
  return WithLineAt(text, text.size(), section);
}

// With `key = value` added to the table: first in an inline one, else after its last value.
std::string WithPair(std::string text, const toml::table& table, bool is_root,
                     const std::string& pair) {
  if (table.is_inline()) {
    return text.insert(OffsetOf(text, table.source().begin) + 1,
                       absl::StrCat(" ", pair, table.empty() ? " " : ","));
  }
  toml::source_index last_line = is_root ? 0 : table.source().begin.line;
  for (const auto& [key, child] : table) {
    if (!IsSection(child)) last_line = std::max(last_line, child.source().end.line);
  }
  const size_t at = OffsetOf(text, {last_line + 1, 1});
  return WithLineAt(std::move(text), at, pair);
}

// The texts that may have `value` at `path`, the most natural first. Which is right depends on how
// each table above it was defined, which toml++ does not tell.
absl::StatusOr<std::vector<std::string>> Candidates(const std::string& text, const KeyPath& path,
                                                    const Json& value) {
  ASSIGN_OR_RETURN(const toml::table root, ParseTable(text));
  std::vector<const toml::node*> chain = {&root};
  for (const std::string& key : path) {
    const toml::table* table = chain.back()->as_table();
    if (table == nullptr || !table->contains(key)) break;
    chain.push_back(table->get(key));
  }
  if (chain.size() > path.size()) {
    const toml::node& old = *chain.back();
    if (IsSection(old)) {
      const std::string shorter = Without(text, old);
      if (shorter == text) return std::vector<std::string>();
      return Candidates(shorter, path, value);
    }
    const size_t start = OffsetOf(text, old.source().begin);
    return std::vector{
        std::string(text).replace(start, OffsetOf(text, old.source().end) - start, Render(value))};
  }
  std::vector<std::string> texts;
  if (value.is_object()) texts.push_back(WithNewSection(text, path, value));
  for (size_t depth = chain.size(); depth-- > 0;) {
    if (depth == 0)
      texts.push_back(WithNewSection(text, {path.begin(), path.end() - 1}, {{path.back(), value}}));
    if (const toml::table* table = chain[depth]->as_table())
      texts.push_back(
          WithPair(text, *table, depth == 0, Dotted(path, depth) + " = " + Render(value)));
  }
  return texts;
}

absl::StatusOr<std::string> SetInToml(const std::string& text, const KeyPath& path,
                                      const Json& value) {
  ASSIGN_OR_RETURN(Json meant, ParseToml(text));
  Json* place = &meant;
  for (const std::string& key : path) place = &(*place)[key];
  *place = value;
  ASSIGN_OR_RETURN(std::vector<std::string> texts, Candidates(text, path, value));
  for (std::string& changed : texts) {
    const absl::StatusOr<Json> read = ParseToml(changed);
    if (read.ok() && SameValue(*read, meant)) return std::move(changed);
  }
  return absl::FailedPreconditionError(
      absl::StrCat("cannot set ", Dotted(path, 0),
                   " without changing other settings; set it by hand to ", Render(value)));
}

}  // namespace

const Syntax kTomlSyntax = {ParseToml, SetInToml};

}  // namespace platy::mcp
