// A stand-in for a job under a probe. Its arguments are steps, done in order:
//   open, close, fact:BYTES, write:COUNT, slowly:COUNT, surely:COUNT, threads:THREADS:COUNT,
//   brief-threads:THREADS, busy-thread, task, sleep:MS, shell:COMMAND, fork, idle-child, orphan:MS, kill,
//   peak-memory
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "probes/writer/writer.hpp"

namespace {

using namespace collsight;
using std::chrono::milliseconds;

void write_numbered(std::uint32_t count, bool slowly) {
  thread_local std::uint32_t written = 0;
  for (std::uint32_t at = 0; at < count; ++at) {
    record::append(format::ChannelStart{record::next_id(), written++, 0});
    if (slowly && at % 1000 == 0) std::this_thread::sleep_for(milliseconds{2});
  }
}

/// Waits for room instead of dropping, so that what is kept does not depend on the machine's load.
void write_surely(std::uint32_t count) {
  static std::uint32_t written = 0;
  for (const std::uint32_t end = written + count; written < end;) {
    while (record::take_block(1 + sizeof(format::ChannelStart) / sizeof(format::Word)) == nullptr) {
      std::this_thread::sleep_for(milliseconds{1});
    }
    record::append(format::ChannelStart{record::next_id(), written++, 0});
  }
}

/// It keeps its parent's files open, as a data loader's worker does.
void start_idle_child() {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0 || ::fork() != 0) return;
  ::close(ends[1]);
  char none = 0;
  ::_exit(static_cast<int>(::read(ends[0], &none, 1)));
}

/// Returns once the child runs.
void start_orphan(milliseconds life) {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) std::abort();
  if (::fork() == 0) {
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO, ends[1]}) ::close(descriptor);
    std::this_thread::sleep_for(life);
    ::_exit(0);
  }
  ::close(ends[1]);
  if (char none = 0; ::read(ends[0], &none, 1) != 0) std::abort();
}

void write_on_threads(std::uint32_t threads, std::uint32_t count) {
  std::vector<std::jthread> running;
  running.reserve(threads);
  for (std::uint32_t at = 0; at < threads; ++at) running.emplace_back(write_numbered, count, false);
}

void write_in_child() {
  const pid_t child = ::fork();
  if (child == 0) {
    write_numbered(100, false);
    std::exit(0);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  if (status != 0) std::abort();
}

void print_peak_memory() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmHWM:")) std::cout << std::stol(line.substr(6)) << '\n';
  }
}

void take_step(const std::string& step) {
  const std::string name = step.substr(0, step.find(':'));
  const std::string rest = step.substr(std::min(step.size(), name.size() + 1));
  const auto first = static_cast<std::uint32_t>(std::strtoul(rest.c_str(), nullptr, 10));
  if (name == "open") record::open("test");
  if (name == "close") record::close();
  if (name == "fact") {
    record::state_fact({{"kind", "test"}, {"text", std::string(first, 'x')}}, record::Holds::until_retracted);
  }
  if (name == "write" || name == "slowly") write_numbered(first, name == "slowly");
  if (name == "surely") write_surely(first);
  if (name == "idle-child") start_idle_child();
  if (name == "orphan") start_orphan(milliseconds{first});
  if (name == "threads") write_on_threads(first, std::stoul(rest.substr(rest.find(':') + 1)));
  for (std::uint32_t at = 0; name == "brief-threads" && at < first; ++at) write_on_threads(1, 1);
  if (name == "busy-thread") std::thread(write_numbered, UINT32_MAX, true).detach();
  if (name == "task") record::repeat(std::chrono::hours{1}, [] { write_numbered(1, false); });
  if (name == "sleep") std::this_thread::sleep_for(milliseconds{first});
  if (name == "shell" && std::system(rest.c_str()) != 0) std::abort();
  if (name == "fork") write_in_child();
  if (name == "kill") ::raise(SIGKILL);
  if (name == "peak-memory") print_peak_memory();
}

}  // namespace

int main(int argc, char** argv) {
  for (const std::string& step : std::vector<std::string>(argv + 1, argv + argc)) take_step(step);
}
