#include <cstdio>

#include "cli/source.hpp"
#include "cli/word_lists.hpp"
#include "model/cost_table.hpp"
#include "output/text/prediction.hpp"

namespace collsight::cli {
namespace {

constexpr int kMostPricedRanks = 1 << 24;

class PredictCommand final : public Command {
 public:
  void declare(Options& options) override {
    const auto size = [this](const std::string& text) { size_ = parse_bytes(text); };
    const auto type = [this](const std::string& text) { terms_.type = parse_dtype(text); };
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
    const Option tier = options.number("--topology-tier", terms_.tier, "Where the table has several");
    declare_list(options, "--grid-shape", shape_, parse_whole_word,
                 "Such as 48,8,2: gives each communicator its tier")
        .needs(job)
        .excludes(tier);
    options.flag("--in-place", terms_.in_place, "Prefer the table's in-place times");
    options.flag("--json", json_, "Print one JSON object");
  }

  int run() override {
    if (recording_.empty() && !size_)
      throw Error("give --op and --bytes for one collective, or a recording for all of a job's");
    if (!shape_.empty()) terms_.grid.emplace(shape_);
    const predict::PriceList prices(read_tables());
    if (recording_.empty()) {
      const predict::Prediction prediction = prices.predict(
          {chosen_collective(prices), size_.value_or(0), ranks_, terms_.type, terms_.tier, terms_.in_place});
      std::fputs((json_ ? prediction_json(prediction) : prediction_text(prediction)).c_str(), stdout);
      return kNoFinding;
    }
    const Source job(recording_, run_);
    const predict::Bill bill = predict::price_workload(job.trace(), prices, terms_);
    job.print_notes();
    std::fputs((json_ ? bill_json(bill) : bill_text(bill)).c_str(), stdout);
    return bill.items.front().slower ? kFinding : kNoFinding;
  }

 private:
  [[nodiscard]] Measurements read_table(const std::filesystem::path& path) const {
    if (holds_cost_tables(path)) return read_cost_tables(path, collective_);
    const Source source({path}, {.collective = collective_});
    Measurements table = source.measurements();
    source.print_notes();
    return table;
  }

  [[nodiscard]] Measurements read_tables() const {
    Measurements all;
    for (const std::string& path : tables_) {
      Measurements table = read_table(path);
      if (table.series.empty()) throw Error("{}: has no row", path);
      std::ranges::move(table.series, std::back_inserter(all.series));
    }
    return all;
  }

  [[nodiscard]] Collective chosen_collective(const predict::PriceList& prices) const {
    const Collective first = prices.curves().begin()->first.collective;
    if (!collective_ && first != prices.curves().rbegin()->first.collective) {
      throw Error("the table has several collectives; choose one with --op");
    }
    return collective_.value_or(first);
  }

  std::filesystem::path recording_;
  std::string run_;
  std::vector<std::string> tables_;
  std::optional<Collective> collective_;
  std::optional<Bytes> size_;
  std::optional<int> ranks_;
  std::vector<int> shape_;
  predict::Terms terms_;
  bool json_ = false;
};

const Listing kPredictListing(8, "predict", "Give a collective's time from a table, or price a recorded job",
                              make<PredictCommand>);

}  // namespace
}  // namespace collsight::cli
