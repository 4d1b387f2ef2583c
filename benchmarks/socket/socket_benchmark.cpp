// The cost of a call under the socket probe against the same call made straight to the C library, in
// alternating batches of one run. Start it with the probe preloaded and COLLSIGHT_DIR set.
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <poll.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <vector>

#include "base/stats/summary.hpp"
#include "probes/socket/loopback.hpp"

namespace {

constexpr int kBatches = 201;
constexpr int kCallsPerBatch = 500;

struct Calls {
  decltype(&::send) send;
  decltype(&::recv) recv;
  decltype(&::poll) poll;
};

Calls calls_of(void* library) {
  return {reinterpret_cast<decltype(&::send)>(::dlsym(library, "send")),
          reinterpret_cast<decltype(&::recv)>(::dlsym(library, "recv")),
          reinterpret_cast<decltype(&::poll)>(::dlsym(library, "poll"))};
}

template <class Work>
double batch_ns(const Calls& calls, Work work) {
  const auto began = std::chrono::steady_clock::now();
  for (int call = 0; call < kCallsPerBatch; ++call) work(calls);
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - began).count() /
         kCallsPerBatch;
}

template <class Work>
void compare(const char* name, Work work) {
  const Calls bare = calls_of(::dlopen(LIBC_SO, RTLD_NOW));
  const Calls probed = calls_of(RTLD_DEFAULT);
  std::vector<double> bare_ns;
  std::vector<double> added_ns;
  std::vector<double> ratios;
  for (int batch = 0; batch < kBatches; ++batch) {
    bare_ns.push_back(batch_ns(bare, work));
    added_ns.push_back(batch_ns(probed, work) - bare_ns.back());
    ratios.push_back(1 + added_ns.back() / bare_ns.back());
  }
  const collsight::Interval ratio = collsight::median_interval(ratios);
  std::printf("%-26s bare %6.0f ns  added %4.0f ns  ratio %.3f (95%%: %.3f to %.3f)\n", name,
              collsight::median(bare_ns), collsight::median(added_ns), collsight::median(ratios), ratio.low,
              ratio.high);
}

}  // namespace

int main() {
  if (::dlsym(RTLD_DEFAULT, "collsight_socket_rank") == nullptr || std::getenv("COLLSIGHT_DIR") == nullptr) {
    std::fputs("nothing to measure; set LD_PRELOAD to libcollsight-socket.so, and COLLSIGHT_DIR\n", stderr);
    return 2;
  }
  const collsight::test::Link link;
  std::array<char, 4096> data{};
  compare("recv that would block",
          [&](const Calls& calls) { REQUIRE(calls.recv(link.far, data.data(), 1, MSG_DONTWAIT) < 0); });
  compare("poll, nothing ready", [&](const Calls& calls) {
    pollfd wanted{link.far, POLLIN};
    REQUIRE(calls.poll(&wanted, 1, 0) == 0);
  });
  compare("send and recv of 4 KiB", [&](const Calls& calls) {
    REQUIRE(calls.send(link.near, data.data(), data.size(), 0) == std::ssize(data));
    REQUIRE(calls.recv(link.far, data.data(), data.size(), MSG_WAITALL) == std::ssize(data));
  });
}
