#include "worker/backend.hpp"

#include <pthread.h>

#include <future>

#include "worker/socket_probe.hpp"

namespace collsight::bench {

void on_each_rank(const World& world, const std::function<void(int)>& work) {
  std::vector<std::future<void>> ranks;
  for (const int rank : world.own_ranks()) {
    ranks.push_back(std::async(std::launch::async, [&work, rank] {
      ::pthread_setname_np(::pthread_self(), rank_thread_name(rank).c_str());
      set_socket_rank(rank);
      work(rank);
    }));
  }
  for (std::future<void>& rank : ranks) rank.get();
}

std::string rank_thread_name(int rank) { return "rank-" + std::to_string(rank); }

}  // namespace collsight::bench
