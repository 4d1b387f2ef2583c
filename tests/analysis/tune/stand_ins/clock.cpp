// Joins the stand-in for CUDA to give its events a made-up clock, which only the stand-in for NCCL moves. So
// times do not depend on the machine's load, and take no time to pass.
#include <chrono>

namespace {

thread_local std::chrono::steady_clock::time_point now_on_this_rank;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void stand_in_pass_time(double us) {
  now_on_this_rank +=
      std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double, std::micro>(us));
}

int cuEventRecord(std::chrono::steady_clock::time_point* event, void* /*stream*/) {
  *event = now_on_this_rank;
  return 0;
}
}
#pragma GCC visibility pop
