#include "workflows/bench/supervisor.hpp"

#include <algorithm>
#include <fstream>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "trace/trace.hpp"

namespace collsight::measure {
namespace {

constexpr std::size_t kLastLinesKept = 12;
/// Loading CUDA and connecting many ranks take far longer than any collective.
constexpr std::chrono::minutes kLeastTimeToConnect{2};
/// A rank may complain of a lost peer before that peer's death is seen, and mpirun names the rank that died
/// only after ending the others.
constexpr std::chrono::seconds kLongestCollapse{3};

}  // namespace

Supervisor::Supervisor(const Request& request, launch::Job& job, std::filesystem::path folder,
                       const Listener& listener)
    : request_(request),
      job_(job),
      folder_(std::move(folder)),
      listener_(listener),
      planned_(count_series(request.plan, request.ranks())) {
  const launch::Placement& placement = request.placement;
  const int first = placement.one_of_many ? placement.launcher->rank * request.ranks_per_process : 0;
  const int count = placement.one_of_many ? request.ranks_per_process : placement.ranks;
  for (int rank = first; rank < first + count; ++rank) {
    ranks_[rank].text = "starting";
    logs_read_[job.log_of(rank / request.ranks_per_process)] = 0;
  }
}

bool Supervisor::look() {
  const bool ended = job_.ended();
  const auto now = std::chrono::steady_clock::now();
  if (!ended && now - read_ < kProgressPeriod) return true;
  read_ = now;
  read_progress();
  const auto is_in = [this](RankState state) {
    return std::ranges::any_of(ranks_, [state](const auto& rank) { return rank.second.state == state; });
  };
  if (!job_.failures().empty() || is_in(RankState::failed)) {
    while (!job_.ended() && job_.failures().empty() &&
           std::chrono::steady_clock::now() - now < kLongestCollapse)
      std::this_thread::sleep_for(kProgressPeriod / 4);
    read_progress();
    failure_ = who_failed();
  } else if (!ended && request_.timeout) {
    const Nanos limit = is_in(RankState::connecting) ? std::max<Nanos>(*request_.timeout, kLeastTimeToConnect)
                                                     : *request_.timeout;
    if (now - moved_ > limit) failure_ = who_hangs(now - moved_);
  }
  pass_on_logs();
  return !ended && failure_.empty();
}

void Supervisor::read_progress() {
  for (auto& [rank, known] : ranks_) {
    const std::optional<Progress> latest = bench::read_progress(bench::progress_file(folder_, rank));
    if (!latest) continue;
    if (latest->calls != known.calls || latest->state != known.state)
      moved_ = std::chrono::steady_clock::now();
    known = *latest;
    if (rank == 0 && known.state <= RankState::running && listener_.progress)
      listener_.progress(std::min(known.series, planned_), planned_, known.text);
  }
}

void Supervisor::pass_on_logs() {
  // Unless the user chose a level, the ranks run at WARN, at which NCCL also prints its version.
  const bool log_wanted = !launch::variable("NCCL_DEBUG").empty();
  for (auto& [file, done] : logs_read_) {
    std::ifstream log(file, std::ios::binary);
    log.seekg(static_cast<std::streamoff>(done));
    for (std::string line; std::getline(log, line) && !log.eof(); done += line.size() + 1) {
      if (!log_wanted && line.starts_with("NCCL version ")) continue;
      if (listener_.printed) {
        listener_.printed(line);
      } else if (line.find_first_not_of("- \r") != std::string::npos) {
        if (last_lines_.size() == kLastLinesKept) last_lines_.erase(last_lines_.begin());
        last_lines_.push_back("\n  " + line);
      }
    }
  }
}

std::string Supervisor::last_lines() const { return joined(last_lines_, ""); }

std::string Supervisor::who_failed() {
  const std::vector<launch::FailedProcess> failures = job_.failures();
  auto worst =
      std::ranges::find_if(failures, [](const launch::FailedProcess& one) { return one.exit.signal != 0; });
  if (worst == failures.end()) {
    const auto first = std::ranges::min_element(ranks_, {}, [](const auto& rank) {
      return std::pair(rank.second.state != RankState::failed, rank.second.unix_us);
    });
    if (first->second.state == RankState::failed)
      return fmt::format("rank {} failed: {}", first->first, first->second.text);
    worst = failures.begin();
  }
  std::vector<int> held = worst->ranks;
  if (request_.ranks_per_process > 1) {
    held.clear();
    for (const auto& rank : ranks_) held.push_back(rank.first);
  }
  return fmt::format("{} {}", held.empty() ? "mpirun" : show_ranks(held), launch::show_exit(worst->exit));
}

std::string Supervisor::who_hangs(Nanos still) const {
  const auto [least, most] =
      std::ranges::minmax_element(ranks_, {}, [](const auto& rank) { return rank.second.calls; });
  std::vector<int> behind;
  for (const auto& [rank, progress] : ranks_) {
    if (progress.calls == least->second.calls && progress.calls < most->second.calls) behind.push_back(rank);
  }
  return fmt::format("no rank has moved for {}, in {}{}", show_time(still), least->second.text,
                     behind.empty() ? "" : fmt::format("; the others wait for {}", show_ranks(behind)));
}

}  // namespace collsight::measure
