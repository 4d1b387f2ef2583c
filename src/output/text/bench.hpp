// A benchmark's results for the terminal.
#pragma once

#include "workflows/bench/bench_run.hpp"

namespace collsight {

/// In parts, so that it can be printed as the series end.
struct BenchTable {
  std::string (*heading)(const measure::BenchRun& run);
  std::string (*row)(const measure::BenchRun& run, std::size_t series);
  std::string (*ending)(const measure::BenchRun& run);
};

/// collsight's own, with a row for each series; and nccl-tests', column for column.
extern const BenchTable kOwnTable;
extern const BenchTable kNcclTestsTable;

/// "4 ranks of NCCL 2.28.9 on NVIDIA H100, as threads that share it".
std::string ranks_text(const Measurements& measurements);

std::vector<std::string> note_texts(const std::vector<measure::BenchNote>& notes);

}  // namespace collsight
