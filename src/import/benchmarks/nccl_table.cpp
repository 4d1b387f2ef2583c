#include "import/benchmarks/nccl_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/lookup.hpp"
#include "base/text.hpp"

namespace collsight::imports {
namespace {

using Column = NcclTable::Column;

constexpr std::size_t kMostColumns = 64;
constexpr std::size_t kMostBegunRows = 4096;

Column column_named(std::string_view word) {
  using enum Column;
  static const std::map<std::string, Column> kColumns{{"size", size},
                                                      {"bytes", size},
                                                      {"count", count},
                                                      {"n", count},
                                                      {"type", type},
                                                      {"redop", reduction},
                                                      {"op", reduction},
                                                      {"root", root},
                                                      {"time", time},
                                                      {"cputime", time},
                                                      {"algbw", algorithm_gbps},
                                                      {"busbw", bus_gbps},
                                                      {"wrong", wrong},
                                                      {"error", error},
                                                      {"res", error},
                                                      {"i_min", figure},
                                                      {"i_max", figure},
                                                      {"i_p99", figure},
                                                      {"i_cv%", variation},
                                                      {"algo", algorithm},
                                                      {"proto", protocol},
                                                      {"nchannels", channels},
                                                      {"timestamp", timestamp}};
  const Column* found = value_for(kColumns, lowered(word.substr(word.starts_with('#') ? 1 : 0)));
  return found != nullptr ? *found : other;
}

Words::const_iterator find_size_column(const Words& words) {
  return std::ranges::adjacent_find(words, [](std::string_view first, std::string_view second) {
    return first.size() >= 4 && first.size() <= 6 && column_named(first) == Column::size &&
           column_named(second) == Column::count;
  });
}

bool is_name(std::string_view word) {
  return !word.empty() && word.size() <= 16 && is_letter(word.front()) &&
         std::ranges::all_of(word,
                             [](char each) { return is_letter(each) || is_digit(each) || each == '_'; });
}

bool is_figure(std::string_view word) { return to_number<double>(word).has_value(); }

/// rccl-tests marks an error beyond its tolerance.
std::string_view without_star(std::string_view cell) {
  return cell.substr(0, cell.size() - (cell.ends_with('*') ? 1 : 0));
}

bool fits(Column column, std::string_view word) {
  switch (column) {
    case Column::size:
    case Column::count:
      return to_number<std::uint64_t>(word).has_value();
    case Column::type:
      return is_name(word);
    case Column::reduction:
      return word == "none" || from_name<Reduction>(word).has_value();
    case Column::root:
      return to_number<int>(word).has_value();
    case Column::wrong:
      return word == "N/A" || (finite_number(word).value_or(-1) >= 0 && finite_number(word) < 1e18);
    case Column::error:
      return word == "N/A" || is_figure(without_star(word));
    default:
      return column >= Column::algorithm || is_figure(word);
  }
}

/// The cell with which `word` begins, where other output follows it with no blank.
std::string_view leading_cell(Column column, std::string_view word) {
  if (column == Column::root && word.starts_with("-1")) return word.substr(0, 2);
  if (column == Column::wrong && word.starts_with('0')) return word.substr(0, 1);
  for (std::size_t length = std::min<std::size_t>(word.size(), 16); length > 0; --length) {
    const std::string_view cell = word.substr(0, length);
    if (column == Column::type ? benchmark_type(cell) != DataType::unknown : fits(column, cell)) return cell;
  }
  return {};
}

/// Where a size, a count and a type stand, with more numbers or a reduction after them.
std::size_t find_row(const Words& words) {
  for (std::size_t at = 0; at + 2 < words.size(); ++at) {
    if (!fits(Column::size, words[at]) || !fits(Column::count, words[at + 1])) continue;
    const std::string_view type = words[at + 2];
    if (!is_letter(type.front())) continue;
    const auto figures =
        std::count_if(words.begin() + static_cast<std::ptrdiff_t>(at), words.end(), is_figure);
    if (!leading_cell(Column::type, type).empty() ? at == 0 || figures >= 3
                                                  : is_name(type) && at == 0 && figures >= 6)
      return at;
  }
  return words.size();
}

std::optional<Rounded> rounded(std::string_view cell, double unit = 1) {
  const std::optional<double> value = finite_number(cell);
  if (!value) return std::nullopt;
  const std::size_t mark = std::min(cell.find_first_of("eE"), cell.size());
  const std::size_t point = cell.find('.');
  const double decimals = point < mark ? static_cast<double>(mark - point - 1) : 0;
  const double exponent = mark < cell.size() ? std::floor(std::log10(std::max(std::abs(*value), 1e-30))) : 0;
  return Rounded{*value * unit, 0.5 * std::pow(10, exponent - decimals) * unit};
}

/// A column that the table lacks has the empty cell.
SweepRow row_of(std::map<Column, std::string_view> cells, double us_per_unit) {
  SweepRow row{
      .size = to_number<Bytes>(cells[Column::size]).value_or(0),
      .count = to_number<std::uint64_t>(cells[Column::count]).value_or(0),
      .type = std::string(cells[Column::type]),
      .root = to_number<int>(cells[Column::root]),
      .time_us = rounded(cells[Column::time], us_per_unit).value_or(Rounded{}),
      .algorithm_gbps = rounded(cells[Column::algorithm_gbps]),
      .bus_gbps = rounded(cells[Column::bus_gbps]),
      .error = to_number<double>(without_star(cells[Column::error])),
      .remark = {.failed = cells[Column::error].ends_with('*')},
      .choice = {named_by<Algorithm>(cells[Column::algorithm]), named_by<Protocol>(cells[Column::protocol])}};
  if (cells.contains(Column::reduction)) row.reduction = cells[Column::reduction];
  if (const auto wrong = finite_number(cells[Column::wrong]))
    row.wrong = static_cast<std::uint64_t>(std::ceil(*wrong));
  if (const auto percent = finite_number(cells[Column::variation])) row.remark.variation = *percent / 100;
  if (const auto channels = to_number<int>(cells[Column::channels]); channels > 0)
    row.choice.channels = channels;
  return row;
}

}  // namespace

bool NcclTable::is_header(const Words& words) {
  const auto first = find_size_column(words);
  const auto has = [&](Column column) {
    return std::ranges::count(first, words.end(), column, column_named) > 0;
  };
  return words.end() - first <= std::ptrdiff_t{kMostColumns} && has(Column::type) && has(Column::time) &&
         has(Column::bus_gbps);
}

void NcclTable::read_header(const Words& words) {
  const auto first = find_size_column(words);
  columns_.clear();
  add_columns({first, words.end()});
  prefix_words_ = static_cast<std::size_t>(first - words.begin());
  if (prefix_words_ > 0 && words[prefix_words_ - 1] == "#") --prefix_words_;
  header_open_ = true;
  ended_ = saw_out_of_place_ = false;
  // The layout of 2017 has no line of units.
  us_per_unit_ = lowered(*first).ends_with("bytes") ? 1e3 : 1;
  cpu_time_ = std::ranges::count(words, "cputime") > 0;
}

void NcclTable::add_columns(std::span<const std::string_view> names) {
  std::ranges::transform(names, std::back_inserter(columns_), column_named);
  needed_ = columns_.size();
  while (columns_[needed_ - 1] >= Column::algorithm) --needed_;
}

/// A mail or a terminal may have wrapped the header.
bool NcclTable::read_rest_of_header(std::span<const std::string_view> words) {
  const auto is_column = [](std::string_view word) {
    return column_named(word) >= Column::time && column_named(word) != Column::other;
  };
  if (!header_open_ || columns_.size() + words.size() > kMostColumns ||
      !std::ranges::all_of(words, is_column))
    return false;
  add_columns(words);
  return true;
}

bool NcclTable::read_heading(const Words& words) {
  const auto has = [&words](std::string_view word) { return std::ranges::find(words, word) != words.end(); };
  if (has("out-of-place") || (has("in-place") && words.size() <= 4)) {
    saw_out_of_place_ |= has("out-of-place");
    in_place_only_ = !saw_out_of_place_;
  } else if (has("(B)") && has("(elements)")) {
    us_per_unit_ = has("(ms)") ? 1e3 : has("(ns)") ? 1e-3 : has("(s)") ? 1e6 : 1;
  } else {
    return false;
  }
  return true;
}

bool NcclTable::read(const LogLine& line, const Words& words) {
  if (words.empty() || read_heading(words) || read_rest_of_header(words)) return false;
  const std::size_t first = find_row(words);
  const auto figures = std::ranges::count_if(words, is_figure);
  const auto begun = begun_.find(line.tag);
  if (first < words.size() && !has_header()) {
    if (figures < 5) return false;
    if (file_.refusal.empty())
      file_.refusal = place_of(file_.name, line.number) +
                      ": this looks like a row of nccl-tests, but the header above it is missing; add the "
                      "line that begins \"size count type\"";
    file_.leave_out(line.number, "a row with no header above it");
    return false;
  }
  if (first < words.size()) {
    if (begun != begun_.end()) close(begun, "the row is cut short");
    if (begun_.size() == kMostBegunRows) finish();
    header_open_ = false;
    const BegunRow row{line.number, first == prefix_words_};
    add_cells(begun_.emplace(line.tag, row).first, std::span(words).subspan(first));
    return true;
  }
  if (begun != begun_.end()) {
    const auto piece =
        std::span(words).subspan(begun->second.prefixed ? std::min(prefix_words_, words.size()) : 0);
    if (std::ranges::count_if(piece, is_figure) >= 2 && is_figure(piece.front())) {
      add_cells(begun, piece);
      return true;
    }
  }
  // What is left of a damaged row is still mostly numbers.
  if (has_header() && !ended_ && figures >= 3 && 2 * figures >= std::ssize(words) &&
      (contains(line.text, ".") || contains(line.text, ",")) && !line.message) {
    file_.leave_out(line.number, "it does not fit the header's columns");
  }
  return false;
}

void NcclTable::add_cells(Begun::iterator row, std::span<const std::string_view> words) {
  std::vector<std::string>& cells = row->second.cells;
  for (const std::string_view word : words) {
    if (cells.size() < columns_.size() && columns_[cells.size()] == Column::reduction &&
        !is_letter(word.front()))
      cells.emplace_back();
    if (cells.size() == columns_.size()) {
      if (!is_figure(word)) break;
      cells.clear();
      return close(row, "it has more numbers than the header has columns");
    }
    const Column column = columns_[cells.size()];
    const bool ends_piece = cells.size() + 1 >= needed_ || columns_[cells.size() + 1] == Column::time;
    // A type that is not known may be a known one, with a host's name run into it.
    const bool run_on = column == Column::type && ends_piece && &word == &words.back();
    if (fits(column, word) && !run_on) {
      cells.emplace_back(word);
      continue;
    }
    if (const std::string_view cell = ends_piece ? leading_cell(column, word) : ""; !cell.empty()) {
      cells.emplace_back(cell);
    } else if (column != Column::time || is_digit(word.front())) {
      return close(row, fmt::format("\"{}\" does not fit its column", excerpt(word, 20)));
    }
    break;
  }
  if (cells.size() >= needed_) close(row, {});
}

void NcclTable::close(Begun::iterator row, std::string_view fault) {
  if (!fault.empty()) file_.leave_out(row->second.line, fault);
  add_halves(row->second);
  begun_.erase(row);
}

void NcclTable::add_halves(const BegunRow& row) {
  std::map<Column, std::string_view> common;
  for (std::size_t at = 0; at < row.cells.size(); ++at) {
    if (columns_[at] < Column::time || columns_[at] >= Column::algorithm)
      common[columns_[at]] = row.cells[at];
  }
  bool in_place = in_place_only_ && std::ranges::count(columns_, Column::time) == 1;
  std::map<Column, std::string_view> half;
  for (std::size_t at = 0; at < std::min(needed_, row.cells.size()); ++at) {
    if (columns_[at] == Column::time) half = common;
    if (half.empty()) continue;
    half.emplace(columns_[at], row.cells[at]);
    if (at + 1 < needed_ && columns_[at + 1] != Column::time) continue;
    rows_.push_back(row_of(half, us_per_unit_));
    rows_.back().line = row.line;
    rows_.back().in_place = std::exchange(in_place, true);
  }
}

void NcclTable::finish() {
  while (!begun_.empty()) close(begun_.begin(), "the row is cut short");
}

}  // namespace collsight::imports
