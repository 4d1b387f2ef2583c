#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/shared_options.hpp"
#include "cli/word_lists.hpp"
#include "model/cost_table.hpp"
#include "output/json/commands.hpp"

namespace collsight::cli {
namespace {

constexpr int kMostPricedRanks = 1 << 24;

class PredictCommand final : public Command {
 public:
  void declare(Options& options) override {
    const auto size = [this](const std::string& text) { size_ = parse_bytes(text); };
    const auto type = [this](const std::string& text) { choice_.type = parse_dtype(text); };
    const Option job = options.path("RECORDING", recording_, "Price every collective of this job");
    options.text("--run", run_, "Which run of the recording, as for why").value_name("RUN").needs(job);
    options
        .list("--table", tables_,
              "A cost table or a folder of them, measurements, or an nccl-tests log; may be repeated")
        .value_name("PATH")
        .required();
    declare_collective(options, collective_, "The collective, such as all_reduce").excludes(job);
    options.parsed("--bytes", size, "nccl-tests' size: for all_gather and reduce_scatter, that of all ranks")
        .value_name("SIZE")
        .excludes(job);
    options.number("--ranks", ranks_, "Default: the table's only number")
        .between(1, kMostPricedRanks)
        .excludes(job);
    options.parsed("--dtype", type, "Where the table has several").value_name("TYPE");
    const Option tier = options.number("--topology-tier", choice_.tier, "Where the table has several");
    declare_list(options, "--grid-shape", shape_, parse_whole_word,
                 "Such as 48,8,2: gives each communicator its tier")
        .needs(job)
        .excludes(tier);
    options.flag("--in-place", choice_.in_place, "Prefer the table's in-place times");
    options.flag("--json", json_, "Print one JSON object");
  }

  int run() override {
    if (recording_.empty() && !size_)
      throw Error("give --op and --bytes for one collective, or a recording for all of a job's");
    if (!shape_.empty()) choice_.grid.emplace(shape_);
    const predict::PriceList prices(read_tables());
    if (recording_.empty()) {
      const predict::Prediction prediction =
          prices.predict({collective_ ? *collective_ : prices.only_collective(), size_.value_or(0), ranks_,
                          choice_.type, choice_.tier, choice_.in_place});
      fmt::print("{}", json_ ? prediction_json(prediction) : prediction_text(prediction));
      return kNoFinding;
    }
    const Source job(recording_, {.run = run_});
    const predict::WorkloadCost cost = predict::price_workload(job.trace(), prices, choice_);
    if (cost.items.empty())
      throw Error("the table prices none of the recording's collectives. {}", joined(cost_notes(cost), " "));
    print_notes(job);
    fmt::print("{}", json_ ? cost_json(cost) : cost_text(cost));
    return cost.items.front().slower ? kFinding : kNoFinding;
  }

 private:
  [[nodiscard]] Measurements read_tables() const {
    Measurements all;
    for (const std::string& path : tables_) {
      const Source source(path, {.collective = collective_});
      const bool is_cost_table = holds_cost_tables(path);
      Measurements table = is_cost_table ? read_cost_tables(path, collective_) : source.measurements();
      if (!is_cost_table) print_notes(source);
      if (table.series.empty()) throw Error("{}: has no row", path);
      std::ranges::move(table.series, std::back_inserter(all.series));
    }
    return all;
  }

  std::filesystem::path recording_;
  std::string run_;
  std::vector<std::string> tables_;
  std::optional<Collective> collective_;
  std::optional<Bytes> size_;
  std::optional<int> ranks_;
  std::vector<int> shape_;
  predict::CurveChoice choice_;
  bool json_ = false;
};

const Listing kPredictListing(8, "predict", "Give a collective's time from a table, or price a recorded job",
                              make<PredictCommand>);

}  // namespace
}  // namespace collsight::cli
