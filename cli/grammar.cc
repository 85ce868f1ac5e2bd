#include "cli/grammar.h"

#include <CLI/CLI.hpp>
#include <iostream>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"
#include "common/base/version.h"

namespace platy::cli {

struct ParseState {
  std::string root;
  // That of the innermost command given.
  std::function<Result()> handler;
  std::map<const CLI::Option*, std::vector<std::string>> choices;
};

namespace {

class GroupedHelp : public CLI::Formatter {
 public:
  explicit GroupedHelp(std::vector<std::pair<std::string, std::string>> groups)
      : groups_(std::move(groups)) {}

  std::string make_subcommands(const CLI::App* app, CLI::AppFormatMode) const override {
    std::map<std::string, const CLI::App*> unlisted;
    for (const CLI::App* command : app->get_subcommands({})) {
      if (!command->get_group().empty()) unlisted[command->get_name()] = command;
    }
    std::string described, named;
    const auto name_all = [&](const std::string& heading, const std::vector<std::string>& names) {
      if (!names.empty())
        absl::StrAppendFormat(&named, "  %-28s%s\n", heading, absl::StrJoin(names, ", "));
    };
    for (const auto& group : groups_) {
      std::vector<std::string> names = absl::StrSplit(group.second, ' ');
      std::erase_if(names, [&](const std::string& name) {
        const auto command = unlisted.extract(name);
        if (!command.empty() && &group == &groups_.front())
          described += make_subcommand(command.mapped());
        return command.empty() || &group == &groups_.front();
      });
      name_all(group.first, names);
    }
    std::vector<std::string> rest;
    rest.reserve(unlisted.size());
    for (const auto& [name, command] : unlisted) rest.push_back(name);
    name_all("Other", rest);
    return absl::StrCat("\n", groups_.front().first, ":\n", described, "\nMore commands:\n", named);
  }

 private:
  const std::vector<std::pair<std::string, std::string>> groups_;
};

void AddRoot(CLI::App& app, std::string& root) {
  app.add_option("--root", root, "The project. Default: $PLATYPUS_MCP_ROOT, else the git top level")
      ->type_name("DIR");
}

// The innermost command that was given, and the words that name it.
std::pair<CLI::App*, std::string> Innermost(CLI::App& program) {
  CLI::App* app = &program;
  std::string words = "platy";
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands()[0];
    words += " " + app->get_name();
  }
  return {app, words};
}

void Complain(CLI::App& program, const CLI::ParseError& error) {
  const auto [app, words] = Innermost(program);
  std::vector<std::string> names;
  for (const CLI::App* command : app->get_subcommands({})) names.push_back(command->get_name());
  const std::vector<std::string> unknown = app->remaining();
  if (!names.empty() && !unknown.empty() && unknown[0][0] != '-') {
    std::cerr << "platy: there is no command \"" << OneLine(unknown[0]) << "\""
              << Suggestion(unknown[0], names);
  } else {
    std::cerr << "platy: " << error.what();
  }
  std::cerr << "\nSee `" << words << " --help`.\n";
}

}  // namespace

Option Option::Required() const { return {option_->required(), parse_}; }
Option Option::Hidden() const { return {option_->group(""), parse_}; }
Option Option::Named(const char* name) const { return {option_->type_name(name), parse_}; }
Option Option::SplitAtCommas() const { return {option_->delimiter(','), parse_}; }

Option Option::Between(int64_t least, int64_t most) const {
  return {option_->check(CLI::Range(least, most)), parse_};
}

Option Option::OneOf(const std::vector<std::string>& words) const {
  option_->check(CLI::IsMember(words));
  return Offers(words);
}

Option Option::Offers(std::vector<std::string> words) const {
  parse_->choices[option_] = std::move(words);
  return *this;
}

Option Option::Text() const {
  return {option_->transform([](const std::string& value) { return CleanUtf8(value); }), parse_};
}

void Command::ArrangeHelp(std::vector<std::pair<std::string, std::string>> groups) const {
  app_->formatter(std::make_shared<GroupedHelp>(std::move(groups)));
}

Command Command::Add(const std::string& names, const char* summary, const char* more) const {
  const std::vector<std::string> all = absl::StrSplit(names, ',');
  CLI::App* command = app_->add_subcommand(all[0], summary)
                          ->group(*summary == '\0' ? "" : "Commands")
                          ->footer(more);
  for (size_t i = 1; i < all.size(); ++i) command->alias(all[i]);
  command->require_subcommand(0, 1);
  AddRoot(*command, parse_->root);
  return {command, parse_};
}

Option Command::Value(const char* names, Target target, const char* help) const {
  CLI::Option* option =
      std::visit([&](auto* value) { return app_->add_option(names, *value, help); }, target);
  if (!option->get_positional()) option->allow_extra_args(false);
  return {option, parse_};
}

Option Command::Flag(const char* names, bool& target, const char* help) const {
  return {app_->add_flag(names, target, help), parse_};
}

Option Command::Flag(const char* names, std::optional<bool>& target, bool value,
                     const char* help) const {
  return {app_->add_flag_callback(
              names, [&target, value] { target = value; }, help),
          parse_};
}

Syntax Command::Describe() const {
  Syntax syntax = {app_->get_aliases(), app_->get_description()};
  syntax.names.insert(syntax.names.begin(), app_->get_name());
  for (const CLI::Option* option : app_->get_options()) {
    if (option->get_group().empty()) continue;
    const std::string type = option->get_type_name();
    Syntax::Argument argument = {.choices = parse_->choices[option],
                                 .help = option->get_description(),
                                 .kind = type.substr(0, type.find(':')),
                                 .takes_value = option->get_items_expected_max() > 0,
                                 .repeats = option->get_items_expected_max() > 1,
                                 .split_at_commas = option->get_delimiter() == ','};
    for (const std::string& name : option->get_lnames()) argument.names.push_back("--" + name);
    for (const std::string& name : option->get_snames()) argument.names.push_back("-" + name);
    (option->get_positional() ? syntax.positionals : syntax.flags).push_back(std::move(argument));
  }
  for (CLI::App* command : app_->get_subcommands({})) {
    if (!command->get_group().empty())
      syntax.commands.push_back(Command(command, parse_).Describe());
  }
  return syntax;
}

void Command::SetHandler(Arguments& arguments, std::function<Result()> handler) const {
  // A subcommand's callback runs before its parent's.
  app_->callback([parse = parse_, &arguments, handler = std::move(handler)] {
    arguments.root = parse->root;
    if (!parse->handler) parse->handler = handler;
  });
}

Result RunCommandLine(const std::vector<std::string>& words, void (*declare)(const Command&)) {
  CLI::App program(
      "Platy turns a backlog kept in git into verified commits, using many coding agents.",
      "platy");
  ParseState parse;
  program.set_version_flag("--version", std::string("platy ") + kVersion);
  program.require_subcommand(0, 1);
  AddRoot(program, parse.root);
  program.footer(
      "Start with: platy init, platy add \"What to do\", platy run. `platy COMMAND --help` says "
      "more.\nExit status: 0 done; 1 something failed or is blocked; 2 bad usage or "
      "configuration.");
  declare({&program, &parse});
  try {
    program.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    program.exit(request);
    return kDone;
  } catch (const CLI::ParseError& error) {
    Complain(program, error);
    return kBadUsage;
  }
  if (parse.handler) return parse.handler();
  std::cerr << program.help();
  return kBadUsage;
}

}  // namespace platy::cli
