// A rank that needs no collective library. Its task file has a word for each rank, which says how that ends.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include "launch/child.hpp"
#include "launch/task.hpp"
#include "worker/progress.hpp"

int main(int /*argc*/, char** argv) {
  using namespace collsight;
  const auto file = launch::read_encoded<launch::TaskFile>(argv[1]);
  const int rank = std::stoi(launch::variable("RANK"));
  const std::string script = file.tasks.at(rank);
  bench::ProgressLog log(launch::progress_file(file.progress, rank));
  std::printf("%s\n", script.c_str());
  std::fflush(stdout);
  while (script == "connect") ::pause();
  log.count_call();
  if (script != "hang") log.count_call();
  log.begin_series(1, "working");
  for (int call = 0; script == "work" && call < 26; ++call) {
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
    log.count_call();
  }
  if (script == "fail") log.report(RankState::failed, "no way");
  if (script == "fail" || script == "quit") ::_exit(script == "fail" ? 2 : 0);
  if (script == "die") std::raise(SIGKILL);
  if (script == "freeze") std::raise(SIGSTOP);
  while (script == "hang" || script == "wait") ::pause();
  log.report(RankState::finished, "");
}
