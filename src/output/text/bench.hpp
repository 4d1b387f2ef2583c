// Writes a benchmark's results as they come, in one of four forms. Each call gives the text to add.
#pragma once

#include <memory>
#include <string>

#include "workflows/bench/bench_run.hpp"

namespace collsight {

class BenchPrinter {
 public:
  virtual ~BenchPrinter() = default;

  /// It reads only the setup and the ranks' locations.
  virtual std::string begin(const Measurements& measurements) = 0;
  virtual std::string add(const Series& series, const measure::Figures& figures) = 0;
  virtual std::string end(const measure::Tally& tally, const measure::BenchResult& result) = 0;
};

// The benchmark must outlive each.
std::unique_ptr<BenchPrinter> bench_table(const measure::Benchmark& benchmark);
std::unique_ptr<BenchPrinter> bench_json(const measure::Benchmark& benchmark);
std::unique_ptr<BenchPrinter> nccl_tests_table(const measure::Benchmark& benchmark);
/// The file of nccl-tests' -J.
std::unique_ptr<BenchPrinter> nccl_tests_json(const measure::Benchmark& benchmark,
                                              std::vector<std::string> arguments);

/// "4 ranks of NCCL 2.28.9 on NVIDIA H100, as threads that share it".
std::string ranks_text(const Measurements& measurements);

}  // namespace collsight
