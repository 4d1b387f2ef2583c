// What --help prints.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "output/shell/outline.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

/// Where the explanations begin. A longer name gets a line of its own.
constexpr std::size_t kCommandColumn = 14;
constexpr std::size_t kOptionColumn = 28;

std::string help_row(std::string_view name, std::string_view text, std::size_t column) {
  const std::string indent(column, ' ');
  const std::string start = fmt::format("  {}  ", name);
  if (start.size() > column) return fmt::format("  {}\n{}", name, wrapped(text, indent, indent));
  return wrapped(text, start + indent.substr(start.size()), indent);
}

/// Indented lines are examples, and stay whole.
std::string help_footer(std::string_view footer) {
  std::string text = "\n";
  for (const std::string_view line : split(footer, '\n'))
    text += line.starts_with(' ') ? std::string(line) + '\n' : wrapped(line, "", "");
  return text;
}

std::string help_value(const OptionOutline& option) { return option.value + (option.many ? "..." : ""); }

std::string help_options(const CommandOutline& command) {
  std::vector<OptionOutline> options = command.options;
  std::ranges::stable_partition(options, [](const OptionOutline& option) { return option.names.empty(); });
  std::string text;
  std::string last_heading;
  for (const OptionOutline& option : options) {
    const bool argument = option.names.empty();
    const std::string heading = argument ? "Arguments" : option.heading.empty() ? "Options" : option.heading;
    if (heading != last_heading) text += fmt::format("\n{}:\n", heading);
    last_heading = heading;
    text +=
        help_row(trimmed(joined(option.names, ", ") + ' ' + help_value(option)), option.help, kOptionColumn);
  }
  return text;
}

}  // namespace

std::vector<CommandGroup> commands_by_task(const ProgramOutline& outline) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> tasks{
      {"Find out why a job is slow, hung or died",
       {"record", "why", "explain", "compare", "report", "export"}},
      {"Accept a cluster", {"check", "bench"}},
      {"Tune NCCL", {"tune", "predict", "lab"}},
      {"Record every job", {"jobs", "digest"}},
      {"Set up and test collsight", {"doctor", "trials", "completion", "manual"}},
  };
  std::vector<CommandGroup> groups;
  std::vector<CommandOutline> left = outline.commands;
  for (const auto& [task, names] : tasks) {
    CommandGroup& group = groups.emplace_back(CommandGroup{task});
    for (const std::string& name : names) {
      const auto command = std::ranges::find(left, name, &CommandOutline::name);
      if (command == left.end()) continue;
      group.commands.push_back(*command);
      left.erase(command);
    }
  }
  groups.push_back({"Other commands", left});
  std::erase_if(groups, [](const CommandGroup& group) { return group.commands.empty(); });
  return groups;
}

std::string program_help(const ProgramOutline& outline) {
  std::string text = outline.program.summary + "\n\nUsage: collsight COMMAND [OPTION...]\n";
  for (const CommandGroup& group : commands_by_task(outline)) {
    text += fmt::format("\n{}:\n", group.task);
    for (const CommandOutline& command : group.commands)
      text += help_row(command.name, command.summary, kCommandColumn);
  }
  text += "\nOptions:\n";
  for (const OptionOutline& option : outline.program.options)
    text += help_row(joined(option.names, ", "), option.help, kCommandColumn);
  return text +
         help_footer("`collsight COMMAND --help` lists a command's options.\n" + outline.program.footer);
}

std::string command_help(const ProgramOutline& outline, const std::string& name) {
  const CommandOutline& command = *std::ranges::find(outline.commands, name, &CommandOutline::name);
  std::string usage = fmt::format("Usage: collsight {} [OPTION...]", name);
  for (const OptionOutline& option : command.options) {
    if (option.argument)
      usage += option.required ? ' ' + help_value(option) : " [" + help_value(option) + ']';
    else if (option.required)
      usage += fmt::format(" {} {}", option.names.back(), option.value);
  }
  return fmt::format("{}\n{}\n{}{}", wrapped(command.summary + '.'), usage, help_options(command),
                     help_footer(command.footer.empty() ? outline.program.footer : command.footer));
}

}  // namespace collsight
