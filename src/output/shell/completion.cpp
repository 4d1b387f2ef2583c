// Completion scripts. What a value completes to follows from its name in the help.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "output/shell/outline.hpp"

namespace collsight {
namespace {

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

/// One word for any of the three shells.
std::string shell_word(std::string_view text) { return '"' + with_backslashes(text, "\\\"$`") + '"'; }

/// How each shell is told what an option's value may be.
struct ValueCompletion {
  std::string bash;
  std::string zsh;
  std::string fish;
};

ValueCompletion completion_of(const OptionOutline& option) {
  std::string value = option.value;
  if (value.find('|') != std::string::npos && value == lowered(value)) {
    std::ranges::replace(value, '|', ' ');
    return {"-W " + shell_word(value), "(" + value + ")", "-f -a " + shell_word(value)};
  }
  if (value == "DIR") return {"-d", "_files -/", "-f -a '(__fish_complete_directories)'"};
  if (value == "CMD") return {"-c -f", "_normal", "-F -a '(__fish_complete_command)'"};
  const bool path = value.find("FILE") != std::string::npos || value.find("PATH") != std::string::npos;
  if (path || option.names.empty()) return {"-f", "_files", "-F"};
  return {"-W ''", " ", "-f"};
}

std::string bash_case(const CommandOutline& command) {
  std::vector<std::string> names;
  std::string values;
  std::string arguments;
  for (const OptionOutline& option : command.options) {
    names.insert(names.end(), option.names.begin(), option.names.end());
    if (option.names.empty()) {
      arguments = fmt::format("        *) [[ $word == -* ]] || offer=({}) ;;\n", completion_of(option).bash);
    } else if (!option.value.empty()) {
      values +=
          fmt::format("        {}) offer=({}) ;;\n", joined(option.names, " | "), completion_of(option).bash);
    }
  }
  return fmt::format("    {})\n      offer=(-W {})\n      case $previous in\n{}{}      esac\n      ;;\n",
                     command.name, shell_word(joined(names, " ")), values, arguments);
}

std::string zsh_specifications(const CommandOutline& command) {
  std::string text;
  for (const OptionOutline& option : command.options) {
    const std::string value =
        option.value.empty()
            ? ""
            : fmt::format(":{}:{}", with_backslashes(option.value, ":"), completion_of(option).zsh);
    if (option.names.empty()) {
      const char* extent = option.value == "CMD" ? "*::" : option.many ? "*" : "";
      text += " \\\n      " + shell_word(extent + value);
    }
    for (const std::string& name : option.names) {
      const char* joiner = !value.empty() && name.starts_with("--") ? "=" : "";
      text += " \\\n      " + shell_word(fmt::format("*{}{}[{}]{}", name, joiner,
                                                     with_backslashes(option.help, "[]\\"), value));
    }
  }
  return text;
}

std::string fish_rule(const std::string& condition, const OptionOutline& option) {
  std::string rule = fmt::format("complete -c collsight -n {}", shell_word(condition));
  for (const std::string& name : option.names)
    rule += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
  if (!option.names.empty() && !option.value.empty()) rule += " -r";
  rule += ' ' + completion_of(option).fish;
  // In fish a backquote is no special character.
  if (!option.names.empty()) rule += " -d \"" + with_backslashes(option.help, "\\\"$") + '"';
  return rule + '\n';
}

}  // namespace

std::string bash_completion(const ProgramOutline& outline) {
  std::vector<std::string> first_words;
  std::string cases;
  for (const CommandOutline& command : outline.commands) {
    first_words.push_back(command.name);
    cases += bash_case(command);
  }
  for (const OptionOutline& option : outline.program.options)
    first_words.insert(first_words.end(), option.names.begin(), option.names.end());
  return fmt::format(R"sh(_collsight() {{
  local word=$2 previous=$3 offer=(-W '')
  # Bash makes three words of --option=value.
  [[ $previous != = ]] || previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  case ${{COMP_WORDS[1]}} in
{}  esac
  ((COMP_CWORD > 1)) || offer=(-W {})
  [[ ${{offer[0]}} == -W ]] || compopt -o filenames 2>/dev/null
  mapfile -t COMPREPLY < <(compgen "${{offer[@]}}" -- "$word")
}}
complete -F _collsight collsight
)sh",
                     cases, shell_word(joined(first_words, " ")));
}

std::string zsh_completion(const ProgramOutline& outline) {
  std::string commands;
  std::string cases;
  for (const CommandOutline& command : outline.commands) {
    commands += fmt::format("    {}\n", shell_word(command.name + ':' + command.summary));
    cases += fmt::format("    {}) _arguments -S{} ;;\n", command.name, zsh_specifications(command));
  }
  return fmt::format(R"sh(#compdef collsight
_collsight() {{
  local context state state_descr line
  local -A opt_args
  local -a subcommands=(
{}  )
  _arguments{} \
      ':command:{{_describe command subcommands}}' '*:: :->rest' && return
  [[ $state == rest ]] && case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _collsight ]]; then _collsight "$@"; else compdef _collsight collsight; fi
)sh",
                     commands, zsh_specifications(outline.program), cases);
}

std::string fish_completion(const ProgramOutline& outline) {
  std::string script = "complete -c collsight -f\n";
  for (const OptionOutline& option : outline.program.options)
    script += fish_rule("__fish_use_subcommand", option);
  for (const CommandOutline& command : outline.commands) {
    script += fmt::format("complete -c collsight -n __fish_use_subcommand -a {} -d {}\n", command.name,
                          shell_word(command.summary));
    for (const OptionOutline& option : command.options)
      script += fish_rule("__fish_seen_subcommand_from " + command.name, option);
  }
  return script;
}

}  // namespace collsight
