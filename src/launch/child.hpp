// A program that collsight starts, and of which nothing outlives it.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "model/supervision.hpp"
#include "probes/writer/environment.hpp"

namespace collsight::launch {

using record::variable;

/// "exited with status 3", "was killed by signal 9 (Killed)".
std::string show_exit(Exit exit);

/// Changes to the environment. No value removes the variable.
using Variables = std::map<std::string, std::optional<std::string>>;

struct Invocation {
  std::filesystem::path program;
  std::vector<std::string> arguments;
  Variables variables;
  std::filesystem::path log = "/dev/null";  ///< Takes its stdout and stderr.
};

/// Runs in a session of its own, so that Ctrl-C reaches only collsight and `stop` finds all its descendants.
/// It is killed if the thread that started it ends.
class Child {
 public:
  explicit Child(const Invocation& invocation);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Empty while it runs.
  std::optional<Exit> poll();
  std::optional<Exit> wait(Nanos limit);

  void kill() const;
  /// Asks it to end, so that it can end what it started in other sessions and on other hosts.
  Exit terminate(Nanos limit);

  /// Kills it and its descendants, and waits until they are gone.
  void stop();

 private:
  int pid_ = 0;
  std::optional<Exit> exit_;
  bool stopped_ = false;
};

/// What a program prints, or nothing if it fails or runs past `limit`.
std::optional<std::string> output_of(Invocation invocation, Nanos limit);

/// The first program of this name on PATH; or the program itself, if the name is an absolute path.
std::optional<std::filesystem::path> find_program(const std::string& name);

/// For `execve`: with a null at the end.
std::vector<char*> pointers_to(std::vector<std::string>& texts);

/// Those on this host.
std::vector<int> process_ids();

}  // namespace collsight::launch
