// Cost tables in the CSV form that the msmodeling simulator reads: a file for each collective, and a row for
// each size, group and type.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/measurements.hpp"

namespace collsight {

inline constexpr std::array kTabledCollectives{Collective::all_reduce, Collective::all_gather,
                                               Collective::reduce_scatter, Collective::all_to_all};

struct CostRow {
  Bytes message = 0;  ///< One rank's share for all-gather and reduce-scatter; else nccl-tests' size.
  int ranks = 0;
  DataType type = DataType::unknown;
  std::optional<int> tier;
  double time_us = 0;

  [[nodiscard]] bool same_case(const CostRow& other) const {
    return message == other.message && ranks == other.ranks && type == other.type && tier == other.tier;
  }
};

/// nccl-tests' size for a table's `message_bytes`.
Bytes size_of_message(Collective collective, Bytes message, int ranks);

/// "hcom_allReduce_": the kernel's type in Ascend's profiler, and with ".csv" the table's name.
std::string_view kernel_type(Collective collective);
std::string cost_table_name(Collective collective);

/// Reads "torch.bfloat16", "DT_BF16" and "bfloat16" alike.
DataType parse_dtype(std::string_view text);

/// Whether this is a file with a cost table's header, or a folder with a table under its usual name.
bool holds_cost_tables(const std::filesystem::path& file_or_folder);

std::vector<CostRow> read_cost_rows(const std::filesystem::path& file);

/// A series for each row. A file's name tells its collective; `otherwise` is for a name that does not.
Measurements read_cost_tables(const std::filesystem::path& file_or_folder,
                              std::optional<Collective> otherwise = {});

/// The rows of a table that is to be added to; none if it is not there yet. It is an error if
/// `add_cost_rows` would spoil the file.
std::vector<CostRow> rows_so_far(const std::filesystem::path& file);

/// Makes the file if need be, and replaces it in one step.
void add_cost_rows(const std::filesystem::path& file, std::span<const CostRow> rows);

}  // namespace collsight
