#include "workflows/jobs/job_folder.hpp"

#include <thread>

#include "base/error.hpp"

#include "launch/interrupt.hpp"

namespace collsight::jobs {
namespace {

/// As for `why --follow`. The alerts and the dashboard in examples/ count on it.
constexpr Nanos kFollowedWindow = std::chrono::seconds{120};

/// It reaches back from the last call, so that a job that hangs is seen as it ran before.
TimeSpan last_progress(const RecordedJob& job, Nanos window) {
  const std::vector<RankStretch>& stretches = job.busiest().stretches;
  if (stretches.empty() || stretches.back().last <= window) return {};
  return {.from = stretches.back().last - window};
}

Figures figures_of_run(const Run& run, const DiagnosisOptions& options) {
  Figures figures = figures_of(diagnose(run, options), run.recording && run.recording->running);
  if (!figures.hosts.empty() || !run.evidence.measurements) return figures;
  std::set<std::string> hosts;
  for (const RankLocation& rank : run.evidence.measurements->locations) hosts.insert(rank.host);
  figures.hosts.assign(hosts.begin(), hosts.end());
  return figures;
}

/// What a follower is told of when it changes.
using RunGist = std::tuple<std::string, bool, bool, Verdict, std::set<std::pair<Cause, std::vector<int>>>>;

RunGist gist_of_run(const ListedRun& run) {
  std::set<std::pair<Cause, std::vector<int>>> culprits;
  for (const Finding& finding : run.figures.findings) culprits.emplace(finding.cause, finding.ranks);
  return {run.key, run.figures.running, run.error.empty(), run.figures.verdict, culprits};
}

}  // namespace

JobFolder::Judged JobFolder::judge(const FoundRun& run, std::optional<Nanos> window) const try {
  const ListedRun& listed = run.listed;
  if (listed.is_check) return {run.stamp, figures_of_run(read_run_folder(listed.folder), options_)};
  std::vector<RecordedJob> starts = open_runs(root_, run.writers);
  if (starts.empty()) throw Error("{}: its files have just gone", listed.folder);
  const TimeSpan span =
      window && starts.front().outline().running ? last_progress(starts.front(), *window) : TimeSpan();
  Run whole = run_of(std::move(starts.front()), span);
  if (run.has_own_folder)
    whole = read_recorded_run(listed.folder, {}, listed.choice.value_or(listed.id), std::move(whole));
  if (!run.logs.empty()) add_files_beside(run.logs, whole);
  return {run.stamp, figures_of_run(whole, options_)};
} catch (const std::bad_alloc&) {
  return {.stamp = run.stamp, .error = "there is not enough memory to judge it"};
} catch (const std::exception& error) {
  return {.stamp = run.stamp, .error = error.what()};
}

JobList JobFolder::look(std::optional<Nanos> window) {
  const FolderContents contents = index_.scan();
  std::map<Stamp, Judged> before = std::exchange(ended_, {});
  JobList list;
  for (FoundRun& run : census_.take(contents)) {
    launch::honour_interruption();
    if (run.is_readable) {
      const auto known = before.find(run.stamp);
      Judged judged = known != before.end() ? known->second : judge(run, window);
      if (!judged.figures.running) {
        // These grow with the job's ranks, and are of use only to one who watches it run.
        judged.figures.waits = std::vector<RankWait>();
        ended_.emplace(run.stamp, judged);
      }
      run.listed.figures = std::move(judged.figures);
      if (!judged.error.empty()) run.listed.error = judged.error;
    }
    Verdict& verdict = run.listed.figures.verdict;
    if (!run.listed.error.empty() && verdict == Verdict::healthy) verdict = Verdict::undecided;
    list.runs.push_back(std::move(run.listed));
  }
  list.hosts = blamed_hosts(list.runs);
  return list;
}

void follow_jobs(JobFolder& folder, Nanos interval,
                 const std::function<void(const JobList&, const News&)>& on_look) {
  launch::catch_interruptions();
  for (std::set<RunGist> told;;) {
    const JobList list = folder.look(kFollowedWindow);
    const std::set<RunGist> before = std::exchange(told, {});
    News news;
    for (const ListedRun& run : list.runs) {
      if (!before.contains(*told.insert(gist_of_run(run)).first)) news.runs.push_back(run);
    }
    news.some_are_gone = told.size() < before.size();
    on_look(list, news);
    for (const auto next = std::chrono::steady_clock::now() + interval;
         std::chrono::steady_clock::now() < next;) {
      launch::honour_interruption();
      std::this_thread::sleep_for(std::chrono::milliseconds{50});
    }
  }
}

}  // namespace collsight::jobs
