#include "launch/interrupt.hpp"

#include <csignal>
#include <cstdio>
#include <initializer_list>

namespace collsight::launch {
namespace {

volatile std::sig_atomic_t caught_signal = 0;

void note_signal(int number) {
  if (caught_signal == 0) caught_signal = number;
}

}  // namespace

void catch_interruptions() {
  for (const int number : {SIGINT, SIGTERM, SIGPIPE}) std::signal(number, note_signal);
  // Under nohup it is ignored, and stays so.
  if (std::signal(SIGHUP, note_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
}

int interruption() { return caught_signal; }

void honour_interruption() {
  if (caught_signal == 0) return;
  std::fflush(stdout);
  std::signal(caught_signal, SIG_DFL);
  std::raise(caught_signal);
}

}  // namespace collsight::launch
