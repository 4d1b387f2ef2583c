#include "worker/backend.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <exception>
#include <mutex>
#include <thread>

namespace collsight::bench {
namespace {

void become_rank(int rank) {
  ::pthread_setname_np(::pthread_self(), rank_thread_name(rank).c_str());
  if (void* tell_probe = ::dlsym(RTLD_DEFAULT, "collsight_socket_rank")) {
    reinterpret_cast<void (*)(int)>(tell_probe)(rank);
  }
}

}  // namespace

void on_each_rank(const World& world, const std::function<void(int)>& work) {
  std::mutex mutex;
  std::exception_ptr first_error;
  std::vector<std::jthread> threads;
  for (const int rank : world.own_ranks()) {
    threads.emplace_back([&, rank] {
      try {
        become_rank(rank);
        work(rank);
      } catch (...) {
        const std::lock_guard lock(mutex);
        if (!first_error) first_error = std::current_exception();
      }
    });
  }
  threads.clear();
  if (first_error) std::rethrow_exception(first_error);
}

std::string rank_thread_name(int rank) { return "rank-" + std::to_string(rank); }

}  // namespace collsight::bench
