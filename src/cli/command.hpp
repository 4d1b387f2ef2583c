// What a command's file needs: a way to declare options and to be listed. Only command.cpp sees CLI11,
// which takes long to compile.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace collsight {
struct ProgramOutline;
}  // namespace collsight

namespace collsight::cli {

/// Exit statuses.
constexpr int kNoFinding = 0;
constexpr int kFinding = 1;
constexpr int kFailed = 2;

class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option required();
  /// What stands for the value in the help, such as "DIR".
  Option value_name(const std::string& name);
  Option one_of(const std::vector<std::string>& choices);
  Option between(double least, double most);
  Option excludes(Option other);
  Option needs(Option other);
  /// Lets one use take several words, as in "--ops all_reduce all_gather".
  Option several_words();

 private:
  CLI::Option* option_;
};

/// An option, and how it was given.
struct OptionUse {
  std::string name;                ///< Its first long one.
  std::vector<std::string> words;  ///< That would give it again; none if it was not given.
};

/// `names` is "-o,--output" for an option and a bare word for an argument. A target that holds a value
/// shows it as the default.
class Options {
 public:
  explicit Options(CLI::App* app) : app_(app) {}

  Option flag(const std::string& names, bool& target, const std::string& help);
  Option text(const std::string& names, std::string& target, const std::string& help);
  Option path(const std::string& names, std::filesystem::path& target, const std::string& help);
  /// `Number` is `int` or `double`, or an optional one.
  template <class Number>
  Option number(const std::string& names, Number& target, std::string help);
  /// An option that may be repeated, or an argument that takes all the words that are left.
  Option list(const std::string& names, std::vector<std::string>& target, const std::string& help);
  /// Calls `parse` for each use of the option. An `Error` from it is shown with the option's name.
  Option parsed(const std::string& names, const std::function<void(const std::string&)>& parse,
                const std::string& help);
  /// The same, and `target` gets what `parse` gives.
  template <class Target, class Parse>
  Option value(const std::string& names, Target& target, Parse parse, const std::string& help) {
    const auto keep = [&target, parse](const std::string& text) { target = parse(text); };
    return parsed(names, keep, help);
  }

  /// The options that are declared from now on stand under this in the help.
  void heading(const std::string& heading);
  /// Every option, in the order of their declaration.
  [[nodiscard]] std::vector<OptionUse> uses() const;

  /// Ends the options at the first argument, so that the rest can be another program's command line.
  void stop_at_first_argument();
  void footer(const std::string& text);

 private:
  CLI::App* app_;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Options& options) = 0;
  /// Gives the exit status.
  virtual int run() = 0;
};

/// A constant of this type in a command's file adds the command to the program.
struct Listing {
  using Make = std::unique_ptr<Command> (*)();

  /// The help shows a command under its task in output/shell/help.cpp. Those with none follow by rising
  /// `place`.
  Listing(int place, const char* name, const char* summary, Make make) noexcept;

  const char* name;
  const char* summary;
  Make make;
};

template <class Kind>
std::unique_ptr<Command> make() {
  return std::make_unique<Kind>();
}

/// What the commands declare.
ProgramOutline outline_program();

/// Runs the command that the arguments name, and gives the exit status.
int dispatch(int argc, const char* const* argv);

}  // namespace collsight::cli
