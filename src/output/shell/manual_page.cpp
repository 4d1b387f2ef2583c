#include <fmt/core.h>

#include <map>

#include "base/text.hpp"
#include "output/shell/outline.hpp"

namespace collsight {
namespace {

/// A line that roff shows as it is.
std::string roff_text(std::string_view text) {
  const std::map<char, std::string> escapes{{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'`', "\\(ga"}};
  std::string line = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text)
    line += escapes.contains(letter) ? escapes.at(letter) : std::string(1, letter);
  return line;
}

/// Indented lines are examples, and are not filled.
std::string roff_footer(std::string_view footer) {
  std::string text;
  bool in_example = false;
  bool in_paragraph = false;
  for (const std::string_view line : split(footer, '\n')) {
    const bool example = line.starts_with(' ');
    if (example != in_example) text += example ? ".EX\n" : ".EE\n";
    if (!example && !line.empty() && !in_paragraph) text += ".PP\n";
    if (!line.empty()) text += roff_text(line) + '\n';
    in_example = example;
    in_paragraph = !example && !line.empty();
  }
  return text + (in_example ? ".EE\n" : "");
}

std::string roff_value(const OptionOutline& option) {
  return fmt::format("\\fI{}\\fR{}", roff_text(option.value), option.many ? "..." : "");
}

std::string roff_option(const OptionOutline& option) {
  std::string text = option.names.empty() ? "" : "\\fB" + roff_text(joined(option.names, ", ")) + "\\fR";
  if (!option.value.empty()) text += (text.empty() ? "" : " ") + roff_value(option);
  return text;
}

std::string roff_options(const CommandOutline& command) {
  std::string text;
  for (const OptionOutline& option : command.options) {
    text += fmt::format(".TP\n{}\n{}{}\n", roff_option(option), roff_text(option.help),
                        option.required && !option.names.empty() ? " (required)" : "");
  }
  return text + roff_footer(command.footer);
}

std::string roff_command(CommandOutline command) {
  std::erase_if(command.options, [](const OptionOutline& option) {
    return option.names.size() == 2 && option.names[1] == "--help";
  });
  std::string usage = fmt::format("\\fBcollsight {}\\fR", command.name);
  if (!command.options.empty()) usage += " [\\fIOPTION\\fR...]";
  for (const OptionOutline& option : command.options) {
    if (option.argument)
      usage += option.required ? " " + roff_value(option) : " [" + roff_value(option) + "]";
  }
  return fmt::format(".SS {}\n{}\n.PP\n{}.\n{}", command.name, usage, roff_text(command.summary),
                     roff_options(command));
}

}  // namespace

std::string manual_page(const ProgramOutline& outline) {
  std::string list;
  std::string sections;
  for (const CommandGroup& group : commands_by_task(outline)) {
    list += fmt::format(".SS {}\n", roff_text(group.task));
    for (const CommandOutline& command : group.commands) {
      list += fmt::format(".TP 12\n.B {}\n{}\n", command.name, roff_text(command.summary));
      sections += roff_command(command);
    }
  }
  return fmt::format(R"roff(.\" -*- coding: UTF-8 -*-
.TH COLLSIGHT 1 "" "collsight {}"
.nh
.ad l
.SH NAME
collsight \- {}
.SH SYNOPSIS
\fBcollsight\fR \fICOMMAND\fR [\fIOPTION\fR...]
.SH DESCRIPTION
{}.SH OPTIONS
{}.SH COMMANDS
{}.SH SEE ALSO
The pages in \fIshare/doc/collsight/docs\fR of the installation, which also give the variables and the file formats.
)roff",
                     COLLSIGHT_VERSION, roff_text(outline.program.summary), list,
                     roff_options(outline.program), sections);
}

}  // namespace collsight
