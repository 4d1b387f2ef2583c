// What a search or a verification is to cover.
#pragma once

#include "analysis/tune/tuning.hpp"
#include "analysis/tune/workload.hpp"

namespace collsight::search {

/// Values to try for variables that NCCL reads once. Each combination has a number; 0 changes nothing.
class SettingsGrid {
 public:
  /// Reads "NCCL_BUFFSIZE=1M,8M".
  void add(std::string_view text);
  /// Socket threads, sockets for each thread and the buffer's size, where `add` has not given them.
  void add_usual();

  [[nodiscard]] std::size_t variables() const { return variables_.size(); }
  /// The numbers that differ from `number` in that variable only, and give it a value.
  [[nodiscard]] std::vector<std::size_t> along(std::size_t number, std::size_t variable) const;
  [[nodiscard]] tune::Settings settings(std::size_t number) const;

 private:
  std::vector<std::pair<std::string, std::vector<std::string>>> variables_;
};

struct SearchPlan {
  int ranks = 0;
  /// A workload's, heaviest first; or else single sizes with no calls, smallest first.
  std::vector<tune::SizeUse> uses;
  bool of_workload = false;
  SettingsGrid settings;
  Nanos budget{};

  [[nodiscard]] Bytes largest() const;
};

/// Each collective at sizes that double, but for those too small to give each rank an element.
std::vector<tune::SizeUse> doubling_uses(std::span<const Collective> collectives, rules::Range sizes,
                                         int ranks);

}  // namespace collsight::search
