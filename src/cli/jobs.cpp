// collsight jobs: a line for each job in a folder, and the hosts that several of them blame.
#include "output/json/jobs.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "cli/command.hpp"
#include "cli/shared_options.hpp"
#include "model/file_kinds.hpp"
#include "output/export/formats.hpp"
#include "output/text/jobs.hpp"
#include "workflows/jobs/job_folder.hpp"

namespace collsight::cli {
namespace {

class Jobs final : public Command {
 public:
  void declare(Options& options) override {
    options.path("DIR", folder_, "A folder with recordings or runs of check, in it or below it").required();
    options.flag("--json", json_,
                 "Print one JSON object; with --follow, one a line whenever something changes");
    const Option follow = options.flag("--follow", follow_, "Keep looking at the folder until interrupted");
    options.number("--interval", interval_s_, "With --follow, seconds between looks")
        .between(0.1, 3600)
        .needs(follow)
        .value_name("S");
    const Option hang_after = declare_hang_after(options, hang_after_);
    const Option metrics =
        options
            .path("--prometheus", metrics_, "Also write metrics for the node exporter's text-file collector")
            .value_name("FILE");
    options.heading("Deleting recordings, in place of listing them");
    for (Option prune : {options
                             .value("--prune-older-than", limits_.age, jobs::parse_age,
                                    "Delete jobs last written before, as in 30d or 12h")
                             .value_name("AGE"),
                         options
                             .value("--prune-to", limits_.size, jobs::parse_size_limit,
                                    "Delete the oldest jobs until the rest fit, as in 500G")
                             .value_name("SIZE")})
      prune.excludes(follow).excludes(metrics).excludes(hang_after);
    options.flag("--dry-run", limits_.dry_run, "Only say what would be deleted");
  }

  int run() override {
    if (limits_.age || limits_.size) return prune();
    if (limits_.dry_run) throw Error("--dry-run needs --prune-older-than or --prune-to");
    if (!metrics_.empty()) require_replaceable(metrics_, kMetricsFile);
    jobs::JobFolder folder(folder_, {.hang_after = hang_after_});
    if (follow_) follow(folder);
    const jobs::JobList list = folder.look();
    write_metrics(list);
    if (list.runs.empty())
      throw Error("{}: no job here; record one with: collsight record -o DIR -- COMMAND", folder_.string());
    fmt::print("{}", json_ ? job_list_json(list) : job_list_text(list));
    if (std::ranges::all_of(list.runs, [](const jobs::ListedRun& each) {
          return each.figures.ranks == 0 && !each.error.empty();
        }))
      throw Error("{}: no job here could be read", folder_.string());
    return list.has_finding() ? kFinding : kNoFinding;
  }

 private:
  void write_metrics(const jobs::JobList& list) const {
    if (!metrics_.empty()) write_file(metrics_, prometheus_text(list));
  }

  [[noreturn]] void follow(jobs::JobFolder& folder) const {
    jobs::follow_jobs(folder, from_seconds(interval_s_),
                      [this](const jobs::JobList& list, const jobs::News& news) {
                        write_metrics(list);
                        if (json_ && (!news.runs.empty() || news.some_are_gone))
                          fmt::print("{}", job_list_json(list));
                        if (!json_ && !news.runs.empty())
                          fmt::print("{}{}\n", listed_runs_text(news.runs), repeat_suspects_text(list));
                        std::fflush(stdout);
                      });
  }

  [[nodiscard]] int prune() const {
    const jobs::Pruning pruning = jobs::prune(folder_, limits_);
    fmt::print("{}", json_ ? pruning_json(pruning) : pruning_text(pruning));
    if (!pruning.failures.empty()) throw Error("{}", joined(pruning.failures, "\n"));
    return kNoFinding;
  }

  std::filesystem::path folder_;
  std::filesystem::path metrics_;
  bool json_ = false;
  bool follow_ = false;
  double interval_s_ = 15;
  std::optional<Nanos> hang_after_;
  jobs::PruneLimits limits_;
};

const Listing kJobsListing{4, "jobs", "List the jobs in a folder, and the hosts that several blame",
                           make<Jobs>};

}  // namespace
}  // namespace collsight::cli
