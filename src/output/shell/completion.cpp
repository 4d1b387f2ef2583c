// Completion scripts. What a value completes to follows from its name in the help.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "output/shell/outline.hpp"

namespace collsight {
namespace {

enum class Completes : std::uint8_t { nothing, choices, files, folders, programs };

Completes offer_for(const OptionOutline& option) {
  const std::string& value = option.value;
  if (value.find('|') != std::string::npos && value == lowered(value)) return Completes::choices;
  if (value == "DIR") return Completes::folders;
  if (value == "CMD") return Completes::programs;
  const bool path = value.find("FILE") != std::string::npos || value.find("PATH") != std::string::npos;
  return path || option.names.empty() ? Completes::files : Completes::nothing;
}

std::string choices_of(const OptionOutline& option) {
  std::string words = option.value;
  std::ranges::replace(words, '|', ' ');
  return words;
}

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

std::string bash_offer(const OptionOutline& option) {
  if (offer_for(option) == Completes::choices)
    return fmt::format("offer=(-W {})", shell_word(choices_of(option)));
  constexpr std::array kOffers{"offer=(-W '')", "", "offer=(-f)", "offer=(-d)", "offer=(-c -f)"};
  return kOffers.at(static_cast<std::size_t>(offer_for(option)));
}

std::string bash_case(const CommandOutline& command) {
  std::vector<std::string> names;
  std::string values;
  std::string arguments;
  for (const OptionOutline& option : command.options) {
    names.insert(names.end(), option.names.begin(), option.names.end());
    if (option.names.empty()) {
      arguments = fmt::format("        *) [[ $word == -* ]] || {} ;;\n", bash_offer(option));
    } else if (!option.value.empty()) {
      values += fmt::format("        {}) {} ;;\n", joined(option.names, " | "), bash_offer(option));
    }
  }
  return fmt::format("    {})\n      offer=(-W {})\n      case $previous in\n{}{}      esac\n      ;;\n",
                     command.name, shell_word(joined(names, " ")), values, arguments);
}

std::string zsh_action(const OptionOutline& option) {
  if (offer_for(option) == Completes::choices) return "(" + choices_of(option) + ")";
  constexpr std::array kActions{" ", "", "_files", "_files -/", "_normal"};
  return kActions.at(static_cast<std::size_t>(offer_for(option)));
}

std::string zsh_specifications(const CommandOutline& command) {
  std::string text;
  for (const OptionOutline& option : command.options) {
    const std::string value =
        option.value.empty() ? ""
                             : fmt::format(":{}:{}", with_backslashes(option.value, ":"), zsh_action(option));
    if (option.names.empty()) {
      const char* extent = offer_for(option) == Completes::programs ? "*::" : option.many ? "*" : "";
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
  if (offer_for(option) == Completes::choices) {
    rule += " -f -a " + shell_word(choices_of(option));
  } else {
    constexpr std::array kOffers{" -f", "", " -F", " -f -a '(__fish_complete_directories)'",
                                 " -F -a '(__fish_complete_command)'"};
    rule += kOffers.at(static_cast<std::size_t>(offer_for(option)));
  }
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
