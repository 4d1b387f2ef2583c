// The table of nccl-tests and rccl-tests. Its columns have changed over the years, so rows are read by the
// header. A row is printed in three pieces, between which other output may land.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "import/benchmarks/sweep.hpp"

namespace collsight::imports {

class NcclTable {
 public:
  enum class Column : std::uint8_t {
    size,
    count,
    type,
    reduction,
    root,
    time,
    algorithm_gbps,
    bus_gbps,
    wrong,
    error,
    variation,
    figure,
    algorithm,
    protocol,
    channels,
    timestamp,
    other,
  };

  /// It adds to `rows`.
  NcclTable(ImportedFile& file, std::vector<SweepRow>& rows) : file_(file), rows_(rows) {}

  static bool is_header(const Words& words);
  void read_header(const Words& words);
  [[nodiscard]] bool has_header() const { return !columns_.empty(); }
  [[nodiscard]] bool gives_cpu_time() const { return cpu_time_; }

  /// Reads a row, a piece of one, or the lines around the header. False if it is none of those.
  bool read(const LogLine& line, const Words& words);

  /// After this, stray numbers are other output and no longer what is left of a row.
  void end() { ended_ = true; }

  /// Keeps the whole halves of the rows that were begun, and counts those rows as unread.
  void finish();

 private:
  struct BegunRow {
    std::size_t line = 0;
    bool prefixed = false;  ///< As the header was, so that its other pieces are too.
    std::vector<std::string> cells;
  };
  using Begun = std::map<std::string, BegunRow, std::less<>>;

  bool read_heading(const Words& words);
  bool read_rest_of_header(std::span<const std::string_view> words);
  void add_columns(std::span<const std::string_view> names);
  void add_cells(Begun::iterator row, std::span<const std::string_view> words);
  void close(Begun::iterator row, std::string_view fault);
  void add_halves(const BegunRow& row);

  ImportedFile& file_;
  std::vector<SweepRow>& rows_;
  std::vector<Column> columns_;
  std::size_t needed_ = 0;        ///< The columns after these may be blank.
  std::size_t prefix_words_ = 0;  ///< Before the header: a prefix of no known form, such as a pod's name.
  bool header_open_ = false;      ///< No row has followed it yet.
  bool ended_ = false;
  bool saw_out_of_place_ = false;  ///< Since the last header.
  double us_per_unit_ = 1;
  bool cpu_time_ = false;
  bool in_place_only_ = false;
  Begun begun_;  ///< By the launcher's tag.
};

}  // namespace collsight::imports
