#include "workflows/record/foreground_job.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launch/child.hpp"

namespace collsight::record {
namespace {

using namespace std::chrono_literals;

/// All that people and schedulers send to end a job, or to make it save its state.
constexpr std::array kForwardedSignals{SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2,
                                       SIGALRM, SIGTERM, SIGXCPU, SIGURG,  SIGWINCH};

constexpr Nanos kFirstPause = 10ms;
constexpr Nanos kLongestPause = 1s;

constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;

[[noreturn]] void become(std::vector<std::string> command, const Descriptor& failure) {
  const std::vector<char*> arguments = launch::pointers_to(command);
  ::execvp(arguments[0], arguments.data());
  const int status = errno == ENOENT ? kNotFound : kNotExecutable;
  const std::string cause = last_system_error();
  std::fprintf(stderr, "collsight: cannot run %s: %s\n", printable(command[0]).c_str(), cause.c_str());
  [[maybe_unused]] const ssize_t written = ::write(failure.get(), "!", 1);
  ::_exit(status);
}

/// The terminal signals its whole foreground group, and a second Ctrl-C makes launchers skip their clean-up.
/// A hang-up, though, goes to the session's leader alone.
bool reached_the_job(const siginfo_t& signal) {
  return signal.si_code == SI_KERNEL &&
         (signal.si_signo == SIGINT || signal.si_signo == SIGQUIT || signal.si_signo == SIGWINCH);
}

Exit wait_for(pid_t job, const sigset_t& awaited, const std::function<void(pid_t)>& meanwhile) {
  Nanos pause = kFirstPause;
  for (auto due = std::chrono::steady_clock::now() + pause;;) {
    const Nanos left = std::max<Nanos>(due - std::chrono::steady_clock::now(), {});
    const timespec limit{left / 1s, (left % 1s).count()};
    siginfo_t signal{};
    const int number = ::sigtimedwait(&awaited, &signal, &limit);
    if (number > 0 && number != SIGCHLD && !reached_the_job(signal)) ::kill(job, number);
    if (int status = 0; ::waitpid(job, &status, WNOHANG) == job) {
      return WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)} : Exit{.status = WEXITSTATUS(status)};
    }
    // Each py-spy that ends sends a SIGCHLD too.
    if (std::chrono::steady_clock::now() < due) continue;
    try {
      meanwhile(job);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "collsight: %s\n", printable(error.what()).c_str());
    }
    pause = std::min(pause * 3 / 2, kLongestPause);
    due = std::chrono::steady_clock::now() + pause;
  }
}

}  // namespace

ForegroundEnd run_in_foreground(const std::vector<std::string>& command,
                                const std::function<void(pid_t)>& meanwhile) {
  sigset_t awaited;
  ::sigemptyset(&awaited);
  for (const int signal : kForwardedSignals) ::sigaddset(&awaited, signal);
  ::sigaddset(&awaited, SIGCHLD);
  sigset_t inherited_mask;
  ::sigprocmask(SIG_BLOCK, &awaited, &inherited_mask);
  // If this were ignored, the exit status would be thrown away.
  const auto inherited_action = std::signal(SIGCHLD, SIG_DFL);

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0)
    throw Error("cannot start {}: {}", command[0], last_system_error());
  const Descriptor read_end(ends[0]);
  Descriptor write_end(ends[1]);
  const pid_t parent = ::getpid();
  const pid_t job = ::fork();
  if (job < 0) throw Error("cannot start {}: {}", command[0], last_system_error());
  if (job == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) ::_exit(kNotExecutable);
    std::signal(SIGCHLD, inherited_action);
    ::sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
    become(command, write_end);
  }
  write_end = Descriptor();
  // A reader of stderr that has gone must not end the job, or change its status.
  std::signal(SIGPIPE, SIG_IGN);
  char failure = 0;
  const bool started = ::read(read_end.get(), &failure, 1) == 0;
  return {wait_for(job, awaited, meanwhile), started};
}

int pass_on(Exit ending) {
  if (ending.signal == 0) return ending.status;
  // The job's core dump is the one that matters.
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  std::signal(ending.signal, SIG_DFL);
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, ending.signal);
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(ending.signal);
  // The first process of a container survives its own signals.
  return 128 + ending.signal;
}

}  // namespace collsight::record
