#include "cli/command.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/spelling.hpp"
#include "base/text.hpp"
#include "output/shell/outline.hpp"

namespace collsight::cli {
namespace {

/// By place. It is filled before `main` begins.
std::multimap<int, const Listing*>& listings() {
  static std::multimap<int, const Listing*> all;
  return all;
}

template <class Number>
Number parse_number(const std::string& text) {
  const std::optional<Number> number = to_number<Number>(text);
  if (number && std::isfinite(static_cast<double>(*number))) return *number;
  throw Error("\"{}\" is not a {}", text, std::is_integral_v<Number> ? "whole number" : "number");
}

std::string with_default(const std::string& help, const std::string& value) {
  return value.empty() ? help : fmt::format("{} (default: {})", help, value);
}

using Commands = std::vector<std::pair<CLI::App*, std::unique_ptr<Command>>>;

Commands declare_commands(CLI::App& app) {
  app.name("collsight")->description("Measures, records and explains NCCL collectives.");
  app.set_help_flag("-h,--help", "Print this help");
  app.set_version_flag("--version", "collsight " COLLSIGHT_VERSION)->description("Print the version");
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 no finding, 1 a finding, 2 could not do it.");

  Commands commands;
  for (const auto& [place, listing] : listings()) {
    auto& [parser, command] =
        commands.emplace_back(app.add_subcommand(listing->name, listing->summary), listing->make());
    Options options(parser);
    command->declare(options);
  }
  return commands;
}

OptionOutline outline_option(const CLI::Option& option) {
  OptionOutline outline{.help = option.get_description(),
                        .heading = lowered(option.get_group()) == "options" ? "" : option.get_group(),
                        .required = option.get_required(),
                        .argument = option.get_positional(),
                        .many = option.get_expected_max() > 1};
  for (const std::string& name : option.get_snames()) outline.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) outline.names.push_back("--" + name);
  if (option.get_expected_max() > 0) outline.value = option.get_type_name();
  if (outline.names.empty() && outline.value.empty()) outline.value = option.get_name(true);
  return outline;
}

CommandOutline outline_command(const CLI::App& parser) {
  CommandOutline outline{parser.get_name(), parser.get_description(), parser.get_footer()};
  // A command that has no footer of its own inherits the program's.
  if (parser.get_parent() != nullptr && outline.footer == parser.get_parent()->get_footer())
    outline.footer = "";
  for (const CLI::Option* option : parser.get_options()) outline.options.push_back(outline_option(*option));
  return outline;
}

/// The commands of `parser`, and its long options.
std::vector<std::string> known_words(const CLI::App& parser) {
  std::vector<std::string> words;
  for (const CLI::App* command : parser.get_subcommands({})) words.push_back(command->get_name());
  for (const CLI::Option* option : parser.get_options()) {
    for (const std::string& name : option->get_lnames()) words.push_back("--" + name);
  }
  return words;
}

/// What the user may have meant by a word that `parser` did not take, or else where to look.
std::string way_out(const CLI::App& parser, const std::string& word) {
  if (const std::optional<std::string> meant =
          meant_word(word.substr(0, word.find('=')), known_words(parser)))
    return fmt::format("did you mean {}?", *meant);
  return fmt::format("see collsight {}--help", parser.get_parent() == nullptr ? "" : parser.get_name() + " ");
}

std::string first_unknown_option(const CLI::App& parser) {
  for (const std::string& word : parser.remaining()) {
    if (word.starts_with("--") && word != "--") return word;
  }
  return {};
}

}  // namespace

Option Option::required() { return Option(option_->required()); }
Option Option::value_name(const std::string& name) { return Option(option_->type_name(name)); }
Option Option::excludes(Option other) { return Option(option_->excludes(other.option_)); }

Option Option::needs(Option other) { return Option(option_->needs(other.option_)); }

Option Option::several_words() { return Option(option_->expected(1, -1)->allow_extra_args()); }

Option Option::one_of(const std::vector<std::string>& choices) {
  option_->type_name(joined(choices, "|"));
  return Option(option_->check([choices](const std::string& value) {
    if (std::ranges::find(choices, value) != choices.end()) return std::string{};
    return fmt::format("unknown value \"{}\"; expected one of {}", value, joined(choices, ", "));
  }));
}

Option Option::between(double least, double most) {
  return Option(option_->check([least, most](const std::string& text) {
    const std::optional<double> value = to_number<double>(text);
    if (value && *value >= least && *value <= most) return std::string{};
    return fmt::format("\"{}\" is not a number from {} to {}", text, least, most);
  }));
}

Option Options::parsed(const std::string& names, const std::function<void(const std::string&)>& parse,
                       const std::string& help) {
  const auto parse_all = [parse, name = std::string(split(names, ',').back())](const CLI::results_t& values) {
    try {
      std::ranges::for_each(values, parse);
    } catch (const Error& error) {
      throw Error("{}: {}", name, error.what());
    }
    return true;
  };
  return Option(app_->add_option(names, parse_all, help)->take_all()->type_name("TEXT"));
}

Option Options::flag(const std::string& names, bool& target, const std::string& help) {
  return Option(app_->add_flag(names, target, help));
}

Option Options::text(const std::string& names, std::string& target, const std::string& help) {
  return value(names, target, std::identity{}, with_default(help, target));
}
Option Options::path(const std::string& names, std::filesystem::path& target, const std::string& help) {
  return value(names, target, std::identity{}, with_default(help, target)).value_name("PATH");
}

template <class Number>
Option Options::number(const std::string& names, Number& target, std::string help) {
  using Plain = typename decltype(std::optional(target))::value_type;
  std::string shown = std::move(help);
  if constexpr (std::is_same_v<Plain, Number>) shown = with_default(shown, fmt::format("{}", target));
  return value(names, target, parse_number<Plain>, shown).value_name(std::is_integral_v<Plain> ? "N" : "X");
}
template Option Options::number(const std::string&, int&, std::string);
template Option Options::number(const std::string&, double&, std::string);
template Option Options::number(const std::string&, std::optional<int>&, std::string);
template Option Options::number(const std::string&, std::optional<double>&, std::string);

Option Options::list(const std::string& names, std::vector<std::string>& target, const std::string& help) {
  const auto keep = [&target](const CLI::results_t& values) {
    target = values;
    return true;
  };
  CLI::Option* option = app_->add_option(names, keep, help)->take_all()->type_name("TEXT");
  // CLI11's own lists would split a word such as "[a,b]". Other arguments take words up to their minimum.
  constexpr int kAll = CLI::detail::expected_max_vector_size;
  if (option->get_positional()) option->expected(kAll, kAll);
  return Option(option);
}

void Options::heading(const std::string& heading) { app_->option_defaults()->group(heading); }

std::vector<OptionUse> Options::uses() const {
  std::vector<OptionUse> uses;
  for (const CLI::Option* option : app_->get_options()) {
    const std::vector<std::string>& names = option->get_lnames();
    OptionUse& use = uses.emplace_back(OptionUse{names.empty() ? option->get_name() : "--" + names.front()});
    for (const std::string& value : option->results()) {
      use.words.push_back(use.name);
      if (option->get_expected_min() > 0) use.words.push_back(value);
    }
  }
  return uses;
}

void Options::stop_at_first_argument() { app_->positionals_at_end(); }
void Options::footer(const std::string& text) { app_->footer(text); }

Listing::Listing(int place, const char* name, const char* summary, Make make) noexcept
    : name(name), summary(summary), make(make) {
  listings().emplace(place, this);
}

ProgramOutline outline_program() {
  CLI::App app;
  const Commands commands = declare_commands(app);
  ProgramOutline outline{outline_command(app)};
  for (const auto& [parser, command] : commands) outline.commands.push_back(outline_command(*parser));
  return outline;
}

int dispatch(int argc, const char* const* argv) {
  CLI::App app;
  const Commands commands = declare_commands(app);
  if (const std::string first = argc > 1 ? argv[1] : "-";
      !first.starts_with('-') && std::ranges::count(known_words(app), first) == 0)
    throw Error("unknown command \"{}\"; {}", first, way_out(app, first));

  const auto chosen = [&app] { return app.get_subcommands().empty() ? &app : app.get_subcommands().front(); };
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", chosen() == &app ? program_help(outline_program())
                                      : command_help(outline_program(), chosen()->get_name()));
    return kNoFinding;
  } catch (const CLI::ExtrasError& error) {
    throw Error("{}; {}", error.what(), way_out(*chosen(), first_unknown_option(*chosen())));
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    throw Error("{}; {}", error.what(), way_out(*chosen(), ""));
  }
  for (const auto& [parser, command] : commands) {
    if (parser->parsed()) return command->run();
  }
  fmt::print(stderr, "{}", program_help(outline_program()));
  return kFailed;
}

}  // namespace collsight::cli
