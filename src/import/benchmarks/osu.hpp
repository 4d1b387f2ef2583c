// The text that the OSU micro-benchmarks print. The title names the test, and the columns vary with its
// flags.
#pragma once

#include <string>
#include <vector>

#include "import/benchmarks/sweep.hpp"
#include "import/streams/lines.hpp"
#include "import/streams/log_line.hpp"

namespace collsight::imports {

class OsuReader {
 public:
  OsuReader(std::string file, Unread& unread) : file_(std::move(file)), unread_(unread) {}

  /// True if the line is OSU's.
  bool read(const LogLine& line, const Words& words);
  std::vector<BenchmarkSweep> finish() { return std::move(sweeps_); }

 private:
  void read_title(const LogLine& line, std::string_view title);
  bool read_header(const Words& words);
  void read_row(const LogLine& line, const Words& words);

  std::string file_;
  Unread& unread_;
  std::vector<BenchmarkSweep> sweeps_;
  std::string title_;   ///< Empty outside a test's output.
  bool known_ = false;  ///< Whether the test is of something that collsight has a name for.
  std::string type_;
  std::vector<std::string> columns_;
  int next_ranks_ = 0;  ///< From a pasted command line.
};

}  // namespace collsight::imports
