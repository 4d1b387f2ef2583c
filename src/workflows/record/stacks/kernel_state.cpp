#include "workflows/record/stacks/kernel_state.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "probes/writer/system_files.hpp"

namespace collsight::record {
namespace {

constexpr std::size_t kMostThreadsRead = 1024;
constexpr std::size_t kMostKernelFrames = 16;

struct SystemCall {
  long number;
  std::string_view name;
  bool restarts = false;  ///< After a stop, whatever its arguments: see signal(7).
};

constexpr auto kSystemCalls = std::to_array<SystemCall>({
    {SYS_futex, "futex", true},
    {SYS_nanosleep, "nanosleep", true},
    {SYS_clock_nanosleep, "clock_nanosleep", true},
    {SYS_ppoll, "ppoll", true},
    {SYS_pselect6, "pselect6", true},
    {SYS_restart_syscall, "restart_syscall", true},
    {SYS_wait4, "wait4", true},
    {SYS_waitid, "waitid", true},
    {SYS_flock, "flock", true},
    {SYS_rt_sigsuspend, "rt_sigsuspend", true},
#ifdef SYS_poll
    {SYS_poll, "poll", true},
    {SYS_select, "select", true},
    {SYS_pause, "pause", true},
    {SYS_epoll_wait, "epoll_wait"},
#endif
    {SYS_epoll_pwait, "epoll_pwait"},
    {SYS_rt_sigtimedwait, "rt_sigtimedwait"},
    {SYS_read, "read"},
    {SYS_pread64, "pread64"},
    {SYS_write, "write"},
    {SYS_pwrite64, "pwrite64"},
    {SYS_openat, "openat"},
    {SYS_fsync, "fsync"},
    {SYS_fcntl, "fcntl"},
    {SYS_ioctl, "ioctl"},
    {SYS_accept, "accept"},
    {SYS_accept4, "accept4"},
    {SYS_connect, "connect"},
    {SYS_recvfrom, "recvfrom"},
    {SYS_recvmsg, "recvmsg"},
    {SYS_sendto, "sendto"},
    {SYS_sendmsg, "sendmsg"},
});

/// The call's arguments are not kept.
std::string system_call_in(const std::string& folder) {
  const std::string text = read_text(folder + "syscall");
  const std::string first = text.substr(0, text.find(' '));
  const auto* known =
      std::ranges::find(kSystemCalls, to_number<long>(first).value_or(-1), &SystemCall::number);
  return known != kSystemCalls.end() ? std::string(known->name) : first == "-1" ? "" : first;
}

bool sleeps_restartably(const KernelState& thread) {
  const auto* call = std::ranges::find(kSystemCalls, thread.syscall, &SystemCall::name);
  // What a read does depends on its file. These wait for a pipe, and for InfiniBand's events.
  const bool reads_restartably = thread.syscall == "read" && (thread.wchan.ends_with("pipe_read") ||
                                                              thread.wchan == "ib_uverbs_event_read");
  return thread.state == "S" && ((call != kSystemCalls.end() && call->restarts) || reads_restartably);
}

}  // namespace

std::vector<KernelState> read_kernel_states(pid_t process) {
  std::vector<KernelState> threads;
  const std::string tasks = fmt::format("/proc/{}/task/", process);
  for (const std::string& id : names_in(tasks)) {
    const std::string folder = tasks + id + '/';
    const std::string status = read_text(folder + "stat");
    const std::size_t name_start = status.find('(') + 1;
    const std::size_t name_end = status.rfind(") ");
    if (name_end == std::string::npos || name_start > name_end) continue;
    KernelState& thread = threads.emplace_back(KernelState{
        to_number<std::uint32_t>(id).value_or(0), status.substr(name_start, name_end - name_start),
        status.substr(name_end + 2, 1), read_text(folder + "wchan"), system_call_in(folder)});
    if (thread.wchan == "0") thread.wchan.clear();
    // Each line is like "[<0>] do_select+0x6d/0x7e0". Only root may read them.
    const std::string stack = read_text(folder + "stack");
    for (std::string_view line : pieces(stack, '\n')) {
      line.remove_prefix(line.find(' ') + 1);
      if (thread.stack.size() < kMostKernelFrames) thread.stack.emplace_back(line.substr(0, line.find('+')));
    }
    if (threads.size() == kMostThreadsRead) break;
  }
  return threads;
}

bool survives_a_stop(std::span<const KernelState> threads, bool may_run) {
  return !threads.empty() && threads.size() < kMostThreadsRead &&
         std::ranges::all_of(threads, [may_run](const KernelState& thread) {
           return sleeps_restartably(thread) || (may_run && thread.syscall == "running");
         });
}

}  // namespace collsight::record
