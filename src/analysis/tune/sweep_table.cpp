#include <array>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "analysis/tune/sweep.hpp"
#include "base/error.hpp"
#include "base/input.hpp"
#include "base/table.hpp"
#include "base/text.hpp"

namespace collsight::tune {
namespace {

constexpr std::size_t kMostRowsNamed = 5;

/// A column of names. A file spells each of its few names a few ways, so each spelling is looked up once.
template <class Named>
class NameColumn {
 public:
  NameColumn(const Table& table, std::string_view kind)
      : table_(table), kind_(kind), column_(table.column(kind)) {}

  /// "default" is `unknown`.
  Named read() {
    const std::string_view text = table_.text(column_);
    const std::size_t slot = text.empty() ? 0 : text.size() * 5 + text.front() + text.back();
    auto& [spelling, value] = known_[slot % known_.size()];
    if (text.empty() || spelling != text) {
      value = look_up(text);
      spelling = text;
    }
    return value;
  }

 private:
  [[nodiscard]] Named look_up(std::string_view text) const {
    if (const std::optional<Named> value = rules::from_word<Named>(text)) return *value;
    constexpr bool kHasDefault = !std::is_same_v<Named, Collective>;
    if (kHasDefault && rules::same_word(text, "default")) return Named::unknown;
    throw Error("{}: {}", table_.place(), rules::unknown_word<Named>(kind_, text));
  }

  const Table& table_;
  std::string_view kind_;
  std::size_t column_;
  std::array<std::pair<std::string, Named>, 64> known_;
};

using PointKey = std::pair<Scope, Bytes>;

struct PointHash {
  std::size_t operator()(const PointKey& key) const {
    auto [scope, hash] = key;
    for (const int part :
         {static_cast<int>(scope.collective), scope.nodes, scope.ranks, scope.pipe_ops, scope.registered}) {
      hash = hash * 1'000'003 + static_cast<std::size_t>(part);
    }
    return hash;
  }
};

class RowReader {
 public:
  RowReader(Sweep& sweep, Table& table) : sweep_(sweep), table_(table) {}

  void add_rows() {
    // A misspelt column must not widen the rules in silence.
    for (const char* column : {"channels", "nodes", "ranks"}) {
      if (!table_.find(column))
        sweep_.notes.push_back({TuningCode::missing_column, table_.place(), 0, column});
    }
    while (table_.next()) add_row();
    sweep_.skipped += skipped_;
    if (skipped_ > kMostRowsNamed)
      sweep_.notes.push_back({.code = TuningCode::more_bad_rows, .count = skipped_ - kMostRowsNamed});
  }

 private:
  void add_row() {
    bad_column_.reset();
    const Scope scope{collective_.read(), count(nodes_), count(ranks_), count(pipe_ops_), count(registered_)};
    Choice choice{algorithm_.read(), protocol_.read()};
    if (choice.is_default() != (choice.protocol == Protocol::unknown)) {
      throw Error(
          "{}: only one of the algorithm and the protocol is default; a rule must set both or neither",
          table_.place());
    }
    if (!choice.is_default()) {
      choice.channels = static_cast<std::int16_t>(count(channels_, std::numeric_limits<std::int16_t>::max()));
    }
    const std::int64_t size = table_.integer(size_).value_or(-1);
    if (size < 0) bad_column_ = size_;
    const double value = table_.number(metric_).value_or(0);
    if (!std::isfinite(value) || value <= 0) bad_column_ = metric_;
    if (bad_column_) return skip(*bad_column_);

    if (sweep_.samples == kMostSamples)
      throw Error("{}: more than the limit of {} rows", table_.place(), kMostSamples);
    std::vector<Sample>*& point = points_[{scope, size}];
    if (point == nullptr) point = &sweep_.scopes[scope][static_cast<Bytes>(size)];
    sweep_.add(*point, choice, value);
  }

  int count(std::optional<std::size_t> column, int most = std::numeric_limits<int>::max()) {
    if (!column) return rules::kAny;
    const std::optional<std::int64_t> value = table_.integer(*column);
    if (value && *value >= rules::kAny && *value <= most) return static_cast<int>(*value);
    bad_column_ = column;
    return rules::kAny;
  }

  void skip(std::size_t column) {
    if (++skipped_ > kMostRowsNamed) return;
    const TuningCode code = column == metric_ ? TuningCode::bad_metric
                            : column == size_ ? TuningCode::bad_size
                                              : TuningCode::bad_count;
    sweep_.notes.push_back({code, table_.place(), 0, std::string(table_.header()[column]),
                            rules::quoted_field(table_.text(column))});
  }

  Sweep& sweep_;
  Table& table_;
  NameColumn<Collective> collective_{table_, "collective"};
  NameColumn<Algorithm> algorithm_{table_, "algorithm"};
  NameColumn<Protocol> protocol_{table_, "protocol"};
  std::size_t size_ = table_.column("size_bytes");
  std::size_t metric_ = table_.column(name(sweep_.metric));
  std::optional<std::size_t> channels_ = table_.find("channels");
  std::optional<std::size_t> nodes_ = table_.find("nodes");
  std::optional<std::size_t> ranks_ = table_.find("ranks");
  std::optional<std::size_t> pipe_ops_ = table_.find("pipeOps");
  std::optional<std::size_t> registered_ = table_.find("regBuff");

  std::unordered_map<PointKey, std::vector<Sample>*, PointHash> points_;
  std::optional<std::size_t> bad_column_;
  std::size_t skipped_ = 0;
};

}  // namespace

std::string_view name(Metric metric) {
  return metric == Metric::latency_us ? "latency_us" : "bandwidth_gbps";
}

bool add_table_file(Sweep& sweep, const std::string& path) {
  if (std::error_code absent; std::filesystem::is_directory(path, absent)) return false;
  Input input(path);
  const bool is_json = trimmed(input.beginning().substr(0, 4096)).starts_with('{');
  const bool is_nccl_tests = input.beginning().find("# nThread ") != std::string_view::npos;
  if (path != "-" && (is_json || is_nccl_tests)) return false;
  const auto read = [&input](std::span<char> room) { return input.read(room); };
  Table table(input.name(), read, {"collective", "size_bytes", "algorithm", "protocol", name(sweep.metric)});
  RowReader(sweep, table).add_rows();
  if (input.cut_short()) throw Error("{}: the packed file is cut short", input.name());
  return true;
}

}  // namespace collsight::tune
