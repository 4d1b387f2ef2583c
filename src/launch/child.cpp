#include "launch/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launch/interrupt.hpp"

namespace collsight::launch {
namespace {

constexpr std::chrono::milliseconds kExitPoll{5};
/// A process inside a wedged GPU driver cannot be killed. The verdict must not wait for it for ever.
constexpr std::chrono::seconds kLongestDeath{10};
constexpr Bytes kLongestOutput = Bytes{1} << 20U;
constexpr int kCannotExecute = 127;

std::vector<std::string> environment_with(const Variables& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains(std::string(split(*entry, '=').front()))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : changes) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

}  // namespace

std::string show_exit(Exit exit) {
  if (exit.signal == 0) return fmt::format("exited with status {}", exit.status);
  return fmt::format("was killed by signal {} ({})", exit.signal, ::strsignal(exit.signal));
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<int> process_ids() {
  std::vector<int> ids;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    if (const std::optional<int> id = to_number<int>(entry.path().filename().string())) ids.push_back(*id);
  }
  return ids;
}

Child::Child(const Invocation& invocation) {
  if (::access(invocation.program.c_str(), X_OK) != 0) {
    throw Error("{}: cannot run: {}", invocation.program.string(), last_system_error());
  }
  const Descriptor log(
      ::open(invocation.log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666));
  if (!log) throw Error("{}: cannot write: {}", invocation.log.string(), last_system_error());
  const Descriptor nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  std::vector<std::string> words{invocation.program.string()};
  words.insert(words.end(), invocation.arguments.begin(), invocation.arguments.end());
  std::vector<std::string> entries = environment_with(invocation.variables);
  const std::vector<char*> argv = pointers_to(words);
  const std::vector<char*> envp = pointers_to(entries);

  // Orphans come to this process, which can then wait for them: a container's first process may not.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  // An ignored SIGCHLD is inherited, and would discard the exit status.
  std::signal(SIGCHLD, SIG_DFL);
  const int parent = ::getpid();
  pid_ = ::fork();
  if (pid_ < 0) throw Error("{}: cannot run: {}", invocation.program.string(), last_system_error());
  if (pid_ > 0) return;
  ::setsid();
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(nothing.get(), STDIN_FILENO);
  ::dup2(log.get(), STDOUT_FILENO);
  ::dup2(log.get(), STDERR_FILENO);
  if (::getppid() == parent) ::execve(argv[0], argv.data(), envp.data());
  ::_exit(kCannotExecute);
}

Child::~Child() { stop(); }

std::optional<Exit> Child::poll() {
  // It stays a zombie until `stop`, so that its id, which is the session's too, cannot be given to another.
  siginfo_t info{};
  if (!exit_ && ::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
      info.si_pid != 0) {
    exit_ = info.si_code == CLD_EXITED ? Exit{.status = info.si_status} : Exit{.signal = info.si_status};
  }
  return exit_;
}

std::optional<Exit> Child::wait(Nanos limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!poll() && interruption() == 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kExitPoll);
  }
  return exit_;
}

void Child::kill() const {
  if (!stopped_) ::kill(pid_, SIGKILL);
}

Exit Child::terminate(Nanos limit) {
  if (!stopped_) ::kill(pid_, SIGTERM);
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!poll() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(kExitPoll);
  kill();
  return exit_.value_or(Exit{.signal = SIGKILL});
}

void Child::stop() {
  kill();
  if (std::exchange(stopped_, true)) return;
  const auto deadline = std::chrono::steady_clock::now() + kLongestDeath;
  while (std::chrono::steady_clock::now() < deadline) {
    const bool ended = poll().has_value();
    // By session, because mpirun gives each rank a process group of its own.
    std::vector<int> descendants = process_ids();
    std::erase_if(descendants, [this](int id) { return id == pid_ || ::getsid(id) != pid_; });
    if (ended && descendants.empty()) break;
    for (const int descendant : descendants) {
      ::kill(descendant, SIGKILL);
      ::waitpid(descendant, nullptr, WNOHANG);
    }
    std::this_thread::sleep_for(kExitPoll);
  }
  ::waitpid(pid_, nullptr, WNOHANG);
}

std::optional<std::string> output_of(Invocation invocation, Nanos limit) {
  const TemporaryFolder folder;
  invocation.log = folder.path() / "output";
  const std::optional<Exit> exit = Child(invocation).wait(limit);
  if (!exit || !exit->clean()) return std::nullopt;
  return read_file(invocation.log, kLongestOutput);
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
  const std::string folders = variable("PATH");
  for (const std::string_view folder : split(folders, ':')) {
    std::filesystem::path path = std::filesystem::path(folder) / name;
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

}  // namespace collsight::launch
