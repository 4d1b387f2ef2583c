#include "worker/modes/rank_sockets.hpp"

#include <dlfcn.h>

#include <array>

#include "base/text.hpp"

namespace collsight::lab {
namespace {

using socket_probe::ThreadTotals;

bool change_socket_delay(const std::string& spec) {
  void* set = ::dlsym(RTLD_DEFAULT, "collsight_socket_delay");
  return set != nullptr && reinterpret_cast<int (*)(const char*)>(set)(spec.c_str()) == 0;
}

}  // namespace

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

std::string RankSockets::threads() const {
  std::vector<std::string> ids;
  for (const auto& [id, sums] : totals()) ids.push_back(std::to_string(id));
  return joined(ids, ",");
}

void RankSockets::begin(const std::string& delay_spec) {
  before_ = totals();
  probed_ = change_socket_delay(delay_spec);
}

Row RankSockets::end() {
  constexpr std::array<std::pair<const char*, std::uint64_t ThreadTotals::*>, 5> kCounts{
      {{"send_calls", &ThreadTotals::send_calls},
       {"recv_calls", &ThreadTotals::recv_calls},
       {"send_bytes", &ThreadTotals::send_bytes},
       {"recv_bytes", &ThreadTotals::recv_bytes},
       {"delayed_calls", &ThreadTotals::delayed_calls}}};
  if (!probed_) return {};
  change_socket_delay("");
  const std::map<int, ThreadTotals> after = totals();
  Row counts;
  for (const auto& [name, member] : kCounts) {
    std::uint64_t sum = 0;
    for (const auto& [id, sums] : after) sum += sums.*member - before_[id].*member;
    counts[name] = std::to_string(sum);
  }
  return counts;
}

}  // namespace collsight::lab
