#include "output/text/jobs.hpp"

#include <ranges>

#include "base/plain_word.hpp"
#include "base/transformed.hpp"
#include "output/text/columns.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

std::string first_few(const std::vector<std::string>& names, std::size_t most) {
  return joined(some(names, most), ",") +
         (names.size() > most ? fmt::format(" +{}", names.size() - most) : "");
}

/// "2026-03-01 04:12:09".
std::string utc_cell(std::int64_t unix_ns) {
  const std::string time = show_utc(unix_ns);
  return time.substr(0, time.rfind(' '));
}

std::string length_cell(Nanos time) { return time > Nanos{} ? show_time(time) : "-"; }

std::string verdict_cell(const jobs::ListedRun& run) {
  const jobs::Figures& figures = run.figures;
  std::string text = figures.verdict == Verdict::healthy ? "healthy" : "cannot tell";
  if (!figures.findings.empty()) {
    const Finding& worst = figures.findings.front();
    text = name(worst.cause);
    if (!worst.ranks.empty() || !worst.host.empty())
      text += ": " + (worst.ranks.empty() ? worst.host : show_accused(worst));
    if (worst.peer) text += fmt::format(", peer {}", *worst.peer);
    if (figures.findings.size() > 1) text += fmt::format(", and {} more", figures.findings.size() - 1);
  }
  if (figures.missing_ranks > 0) text += fmt::format(" ({} missing)", counted(figures.missing_ranks, "rank"));
  if (!run.error.empty()) text += fmt::format("{} {}", figures.findings.empty() ? ":" : ";", run.error);
  return figures.running ? "running; " + text : text;
}

}  // namespace

std::string repeat_suspects_text(const jobs::JobList& list) {
  constexpr std::size_t kJobsNamed = 5;
  if (list.repeat_suspects().empty()) return {};
  TextRows rows{{"Host", "Blamed by", "For", "Jobs"}};
  for (const jobs::HostRecord& host : list.repeat_suspects()) {
    rows.push_back(
        {host.host, fmt::format("{} of its {}", host.blamed_by.size(), counted(host.jobs, "job")),
         joined(transformed(host.causes, [](Cause cause) { return std::string(name(cause)); }), ", "),
         first_few(host.blamed_by, kJobsNamed)});
  }
  return "\nHosts that several jobs blame:\n" + in_columns(rows);
}

std::string listed_runs_text(std::span<const jobs::ListedRun> runs) {
  constexpr std::size_t kHostsNamed = 3;
  TextRows rows{{"Job", "Began (UTC)", "Ran", "Hosts", "Iteration", "Lost", "Verdict"}};
  for (const jobs::ListedRun& run : std::views::reverse(runs)) {
    const jobs::Figures& figures = run.figures;
    rows.push_back({run.starts > 1 ? fmt::format("{} ({}/{})", run.name, run.start, run.starts) : run.name,
                    figures.began_unix_ns ? utc_cell(*figures.began_unix_ns) : "-",
                    length_cell(figures.duration),
                    figures.hosts.empty() ? "-" : first_few(figures.hosts, kHostsNamed),
                    figures.iterations ? show_time(figures.iterations->median) : "-",
                    length_cell(figures.lost().value_or(Nanos{})), verdict_cell(run)});
  }
  return in_columns(rows);
}

std::string job_list_text(const jobs::JobList& list) {
  std::string text = listed_runs_text(list.runs) + repeat_suspects_text(list);
  if (!list.hosts.empty() && list.repeat_suspects().empty())
    text += "\nNo host is blamed by more than one job.\n";
  const auto newest = std::ranges::find_if(
      list.runs, [](const jobs::ListedRun& run) { return run.choice && !run.figures.findings.empty(); });
  if (newest == list.runs.end()) return text;
  const std::string choice = newest->choice.value_or("");
  return fmt::format("{}\nFor the evidence: collsight why {}{}\n", text, printable(pasteable(newest->folder)),
                     choice.empty() ? "" : " --run " + printable(pasteable(choice)));
}

std::string pruning_text(const jobs::Pruning& pruning) {
  TextRows rows{{"Job", "Folder", "Last written (UTC)", "Files", "Size"}};
  Bytes freed = 0;
  for (const jobs::PrunedJob& job : pruning.pruned) {
    rows.push_back({job.name, job.folder, utc_cell(job.written_unix_ns), std::to_string(job.files),
                    show_bytes(job.bytes)});
    freed += job.bytes;
  }
  std::string text = rows.size() > 1 ? in_columns(rows, 3) + '\n' : "";
  text += fmt::format(
      "{} {} ({}), which leaves {} of recordings.\n", pruning.limits.dry_run ? "Would delete" : "Deleted",
      counted(pruning.pruned.size(), "job"), show_bytes(freed), show_bytes(pruning.bytes_left));
  if (!pruning.spared.empty())
    text += wrapped(
        "Kept, since they may still run: " + show_some({pruning.spared.begin(), pruning.spared.end()}) + ".");
  return text;
}

}  // namespace collsight
