// The program's commands and options as plain data, and what is made from them.
#pragma once

#include <string>
#include <vector>

namespace collsight {

struct OptionOutline {
  std::vector<std::string> names;  ///< "-o" and "--output"; none for an argument.
  std::string value;               ///< "DIR" or "nccl|mpi"; empty for a flag.
  std::string help;
  std::string heading;  ///< Empty for the command's main options.
  bool required = false;
  bool argument = false;  ///< Its value may stand with no name before it.
  bool many = false;      ///< An argument that takes all the words that are left.
};

struct CommandOutline {
  std::string name;
  std::string summary;
  std::string footer;
  std::vector<OptionOutline> options;
};

struct ProgramOutline {
  CommandOutline program;
  std::vector<CommandOutline> commands;
};

struct CommandGroup {
  std::string task;
  std::vector<CommandOutline> commands;
};

/// Each command is in exactly one group. Those that belong to no task come last.
std::vector<CommandGroup> commands_by_task(const ProgramOutline& outline);

std::string program_help(const ProgramOutline& outline);
/// `name` is one of the outline's commands.
std::string command_help(const ProgramOutline& outline, const std::string& name);

std::string bash_completion(const ProgramOutline& outline);
std::string zsh_completion(const ProgramOutline& outline);
std::string fish_completion(const ProgramOutline& outline);

/// collsight(1), in roff.
std::string manual_page(const ProgramOutline& outline);

}  // namespace collsight
