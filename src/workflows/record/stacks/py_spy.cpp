#include "workflows/record/stacks/py_spy.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/files.hpp"
#include "base/json.hpp"
#include "launch/child.hpp"
#include "probes/writer/system_files.hpp"

namespace collsight::record {
namespace {

/// py-spy looks up symbols while the process stands, which can take long in large libraries.
constexpr unsigned kLongestSpySeconds = 2;
constexpr std::size_t kLongestSpyOutput = std::size_t{16} << 20U;
constexpr std::size_t kMostLinesRemembered = 4096;

struct SpyRun {
  std::string output;  ///< With its errors.
  Nanos cpu_time{};
};

/// Its time limit is its own alarm, which holds even while `record` is stopped. Its own session keeps Ctrl-Z
/// from stopping it while it holds a rank.
[[noreturn]] void become_py_spy(char* const* words, char* const* variables, int output, pid_t parent) {
  ::setsid();
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGALRM, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::alarm(kLongestSpySeconds);
  ::dup2(output, STDOUT_FILENO);
  ::dup2(output, STDERR_FILENO);
  if (::getppid() == parent) ::execve(words[0], words, variables);
  ::_exit(1);
}

/// Not a `launch::Child`, which would make `record` the parent of the job's orphans.
SpyRun run_py_spy(std::vector<std::string> words) {
  std::vector<char*> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    // The socket probe would record each py-spy as a process of the job.
    if (!std::string_view(*entry).starts_with("LD_PRELOAD=")) variables.push_back(*entry);
  }
  variables.push_back(nullptr);
  const std::vector<char*> arguments = launch::pointers_to(words);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  const Descriptor read_end(ends[0]);
  Descriptor write_end(ends[1]);
  const pid_t parent = ::getpid();
  const pid_t spy = ::fork();
  if (spy < 0) return {};
  if (spy == 0) become_py_spy(arguments.data(), variables.data(), write_end.get(), parent);
  write_end = Descriptor();

  SpyRun run;
  std::array<char, 16384> bytes{};
  for (pollfd readable{read_end.get(), POLLIN, 0};
       run.output.size() < kLongestSpyOutput && ::poll(&readable, 1, 1000 * kLongestSpySeconds) > 0;) {
    const ssize_t count = ::read(read_end.get(), bytes.data(), bytes.size());
    if (count <= 0) break;
    run.output.append(bytes.data(), static_cast<std::size_t>(count));
  }
  // With its group, as the py-spy on PATH may be a script that starts the real one.
  ::kill(-spy, SIGKILL);
  rusage usage{};
  ::wait4(spy, nullptr, 0, &usage);
  for (const timeval& part : {usage.ru_utime, usage.ru_stime})
    run.cpu_time += std::chrono::seconds{part.tv_sec} + std::chrono::microseconds{part.tv_usec};
  return run;
}

StackFrame frame_from_spy(const Json& frame) {
  const Json& library = frame.at("module");
  // A frame with no symbol has neither a library nor a file.
  if (library.is_null() && frame.at("filename") != "?")
    return {frame.at("name"), frame.at("filename"), frame.at("line")};
  return {frame.at("name"), library.is_null() ? "?" : library.get<std::string>(), 0, true};
}

}  // namespace

PySpy::PySpy() : program_(launch::find_program("py-spy")) {}

/// `gc.collect` is native, so it has no frame of its own. The line's text is not kept.
bool PySpy::calls_collector(const StackFrame& frame) {
  if (lines_read_.size() == kMostLinesRemembered) lines_read_.clear();
  const auto [known, is_new] = lines_read_.try_emplace({frame.file, frame.line}, false);
  if (std::error_code absent;
      is_new && frame.line > 0 && std::filesystem::is_regular_file(frame.file, absent)) {
    const std::string text = read_text(frame.file);
    const std::vector<std::string_view> lines = split(text, '\n');
    const auto place = static_cast<std::size_t>(frame.line - 1);
    const std::string_view code =
        place < lines.size() ? trimmed(lines[place].substr(0, lines[place].find('#'))) : "";
    known->second = code.starts_with("gc.collect(") || code.find(" gc.collect(") != std::string_view::npos;
  }
  return known->second;
}

SpyDump PySpy::dump(pid_t process, SpyDepth depth) {
  if (!program_) return {.obstacle = StackObstacle::no_py_spy};
  // Without --full-filenames, py-spy looks into each frame's folders, which may be shared ones.
  const SpyRun run =
      run_py_spy({*program_, "dump", "--json", "--full-filenames", "--pid", std::to_string(process),
                  depth == SpyDepth::native ? "--native" : "--nonblocking"});
  SpyDump dump{.obstacle = StackObstacle::py_spy_failed, .cpu_time = run.cpu_time};
  const Json threads = Json::parse(run.output, nullptr, false);
  if (!threads.is_array()) {
    const std::string message = lowered(run.output);
    if (message.find("permission denied") != std::string::npos ||
        message.find("not permitted") != std::string::npos)
      dump.obstacle = StackObstacle::not_permitted;
    return dump;
  }
  try {
    for (const Json& thread : threads) {
      // Before Python 3.11, py-spy must stop a process to learn its threads' ids. The oldest is the last.
      const Json& id = thread.at("os_thread_id");
      const bool is_main = &thread == &threads.back();
      ThreadStack stack{id.is_null() ? static_cast<std::uint32_t>(is_main ? process : 0)
                                     : id.get<std::uint32_t>()};
      stack.has_interpreter = thread.value("owns_gil", false);
      bool is_innermost = true;
      for (const Json& each : thread.at("frames")) {
        StackFrame frame = frame_from_spy(each);
        if (!frame.native && std::exchange(is_innermost, false))
          frame.collects_garbage = calls_collector(frame);
        stack.frames.push_back(std::make_shared<const StackFrame>(std::move(frame)));
      }
      dump.stacks.push_back(std::move(stack));
    }
  } catch (const Json::exception&) {
    dump.stacks.clear();
    return dump;
  }
  dump.obstacle.reset();
  return dump;
}

bool runs_python(pid_t process) {
  std::error_code gone;
  const std::string program =
      std::filesystem::read_symlink(fmt::format("/proc/{}/exe", process), gone).filename();
  return program.starts_with("python") ||
         read_text(fmt::format("/proc/{}/maps", process)).find("/libpython") != std::string::npos;
}

}  // namespace collsight::record
