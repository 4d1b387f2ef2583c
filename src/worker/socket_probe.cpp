#include "worker/socket_probe.hpp"

#include <dlfcn.h>

#include <vector>

namespace collsight::bench {

void set_socket_rank(int rank) {
  if (void* set = ::dlsym(RTLD_DEFAULT, "collsight_socket_rank")) reinterpret_cast<void (*)(int)>(set)(rank);
}

bool set_socket_delay(const std::string& spec) {
  void* set = ::dlsym(RTLD_DEFAULT, "collsight_socket_delay");
  return set != nullptr && reinterpret_cast<int (*)(const char*)>(set)(spec.c_str()) == 0;
}

TotalsByThread socket_totals(std::optional<int> rank) {
  void* read = ::dlsym(RTLD_DEFAULT, "collsight_socket_totals");
  if (read == nullptr) return {};
  std::vector<socket_probe::ThreadTotals> all(socket_probe::kMostThreads);
  all.resize(reinterpret_cast<socket_probe::TotalsFunction*>(read)(all.data(), all.size()));
  TotalsByThread own;
  for (const socket_probe::ThreadTotals& each : all) {
    if (!rank || each.rank == *rank) own[each.thread] = each;
  }
  return own;
}

}  // namespace collsight::bench
