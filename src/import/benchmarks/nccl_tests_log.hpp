// The text that nccl-tests and rccl-tests print: any number of runs, among other output.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "import/benchmarks/nccl_table.hpp"

namespace collsight::imports {

class NcclTestsReader {
 public:
  NcclTestsReader(const std::string& file, LineSplitter& splitter, Unread& unread)
      : file_(file), splitter_(splitter), table_(file, unread) {}

  void read(const LogLine& line, const Words& words);
  std::vector<BenchmarkSweep> finish();

  [[nodiscard]] std::size_t first_headless_line() const { return table_.first_headless_line(); }

 private:
  /// What a run prints, in its order. A step back begins the next run.
  enum class LogSection : std::uint8_t { none, version, name, options, locations, header, rows, summary };

  void enter(LogSection stage, std::size_t line);
  void close_run();
  bool read_preamble(const LogLine& line, const Words& words);
  bool read_location(const LogLine& line, const Words& words);
  bool read_ending(const LogLine& line);
  void read_command(const Words& words);
  void read_message(std::string_view text);

  std::string file_;
  LineSplitter& splitter_;
  NcclTable table_;
  LogSection stage_ = LogSection::none;
  BenchmarkSweep sweep_;
  BenchmarkSweep next_;  ///< What is known of the next run before it begins.
  std::vector<BenchmarkSweep> sweeps_;
};

}  // namespace collsight::imports
