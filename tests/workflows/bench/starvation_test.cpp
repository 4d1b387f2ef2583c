#include "worker/starvation.hpp"

#include <gtest/gtest.h>
#include <pthread.h>

#include <latch>

#include "base/error.hpp"

namespace collsight::bench {
namespace {

class NamedThread {
 public:
  explicit NamedThread(const char* name) { ::pthread_setname_np(thread_.native_handle(), name); }
  NamedThread(const NamedThread&) = delete;
  NamedThread& operator=(const NamedThread&) = delete;
  ~NamedThread() { released_.count_down(); }

  int allowed_cpus() {
    cpu_set_t allowed;
    ::pthread_getaffinity_np(thread_.native_handle(), sizeof allowed, &allowed);
    return CPU_COUNT(&allowed);
  }

 private:
  std::latch released_{1};
  std::jthread thread_{[this] { released_.wait(); }};
};

TEST(Starvation, PinsOnlyItsRanksThreadsAndOnlyWhileItLasts) {
  NamedThread named("NCCL Progress 0");
  NamedThread inheriting("rank-1");
  NamedThread others("rank-11");
  const int all = others.allowed_cpus();
  if (all == 1) GTEST_SKIP() << "every thread here has one CPU anyway";
  {
    const Starvation starvation(1);
    EXPECT_EQ(named.allowed_cpus(), 1);
    EXPECT_EQ(inheriting.allowed_cpus(), 1);
    EXPECT_EQ(others.allowed_cpus(), all);
  }
  EXPECT_EQ(named.allowed_cpus(), all);
}

TEST(Starvation, WithNoThreadToStarveIsAnError) { EXPECT_THROW(Starvation(1), Error); }

}  // namespace
}  // namespace collsight::bench
