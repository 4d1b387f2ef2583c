#include "worker/modes/rank_sockets.hpp"

#include <dlfcn.h>

#include <array>
#include "worker/injector.hpp"

namespace collsight::lab {

using socket_probe::ThreadTotals;

std::map<int, ThreadTotals> RankSockets::totals() const {
  // The probe keeps no more.
  constexpr std::size_t kMostThreads = 4096;
  void* read = ::dlsym(RTLD_DEFAULT, "collsight_socket_totals");
  if (read == nullptr) return {};
  std::vector<ThreadTotals> all(kMostThreads);
  all.resize(
      std::min(all.size(), reinterpret_cast<socket_probe::TotalsFunction*>(read)(all.data(), all.size())));
  std::map<int, ThreadTotals> own;
  for (const ThreadTotals& each : all) {
    if (!rank_ || each.rank == *rank_) own[each.thread] = each;
  }
  return own;
}

std::vector<int> RankSockets::threads() const {
  std::vector<int> ids;
  for (const auto& [id, sums] : totals()) ids.push_back(id);
  return ids;
}

void RankSockets::begin(const std::string& delay_spec) {
  before_ = totals();
  probed_ = bench::set_socket_delay(delay_spec);
}

std::map<std::string, std::uint64_t> RankSockets::end() {
  constexpr std::array<std::pair<const char*, std::uint64_t ThreadTotals::*>, 5> kCounts{
      {{"send_calls", &ThreadTotals::send_calls},
       {"recv_calls", &ThreadTotals::recv_calls},
       {"send_bytes", &ThreadTotals::send_bytes},
       {"recv_bytes", &ThreadTotals::recv_bytes},
       {"delayed_calls", &ThreadTotals::delayed_calls}}};
  if (!probed_) return {};
  bench::set_socket_delay("");
  const std::map<int, ThreadTotals> after = totals();
  std::map<std::string, std::uint64_t> counts;
  for (const auto& [name, member] : kCounts) {
    std::uint64_t& sum = counts[name];
    for (const auto& [id, sums] : after) sum += sums.*member - before_[id].*member;
  }
  return counts;
}

}  // namespace collsight::lab
