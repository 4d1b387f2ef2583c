#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/diagnose/slow/slow.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

/// Healthy links differ by up to about this much, with the cores and NUMA nodes at their ends.
constexpr double kLeastRatio = 2;
constexpr Nanos kLeastExtraTime = std::chrono::microseconds{100};

std::optional<Nanos> time_of(const LinkSample& sample, LinkSign sign) {
  return sign == LinkSign::sending ? sample.sending : sample.in_transit;
}

struct Pace {
  double us_per_step = 0;
  double us_per_byte = 0;

  [[nodiscard]] Nanos expected(const LinkSample& sample) const {
    return from_us(std::max(us_per_step * static_cast<double>(sample.steps),
                            us_per_byte * static_cast<double>(sample.bytes)));
  }
};

Pace typical_pace(std::span<const Pace> paces) {
  return {lower_median(transformed(paces, &Pace::us_per_step)),
          lower_median(transformed(paces, &Pace::us_per_byte))};
}

/// For each kind of traffic, the pace of the typical link.
std::map<std::size_t, Pace> usual_paces(const LinkUse& use, LinkSign sign) {
  std::map<std::size_t, std::vector<Pace>> of_links;
  for (const auto& [link, samples] : use.samples) {
    std::map<std::size_t, std::vector<Pace>> own;
    for (const LinkSample& sample : samples) {
      const std::optional<Nanos> time = time_of(sample, sign);
      if (!time) continue;
      own[sample.like].push_back({to_us(*time) / static_cast<double>(sample.steps),
                                  to_us(*time) / static_cast<double>(std::max<Bytes>(1, sample.bytes))});
    }
    for (const auto& [like, paces] : own) of_links[like].push_back(typical_pace(paces));
  }
  std::map<std::size_t, Pace> usual;
  for (const auto& [like, paces] : of_links) usual[like] = typical_pace(paces);
  return usual;
}

struct LinkEpisode {
  Link link;
  LinkSign sign{};
  Episode episode;
  Nanos step{};  ///< Median time a step, and that of the typical link with the same traffic.
  Nanos usual_step{};
  std::size_t samples = 0;
  const Communicator* comm = nullptr;
};

void add_step_times(std::span<const LinkSample> samples, const std::map<std::size_t, Pace>& usual,
                    LinkEpisode& slow) {
  std::vector<Nanos> own;
  std::vector<Nanos> others;
  for (const LinkSample& sample : samples) {
    const std::optional<Nanos> time = time_of(sample, slow.sign);
    if (!time || sample.time < slow.episode.since) continue;
    ++slow.samples;
    const Nanos expected = usual.at(sample.like).expected(sample);
    if (2 * (*time - expected) < slow.episode.typical) continue;
    own.push_back(*time / static_cast<std::int64_t>(sample.steps));
    others.push_back(expected / static_cast<std::int64_t>(sample.steps));
    slow.comm = sample.comm;
  }
  slow.step = lower_median(std::move(own));
  slow.usual_step = lower_median(std::move(others));
}

/// How much longer than on the typical link a sample took, if that is enough to count.
std::optional<Nanos> extra_time(const LinkSample& sample, LinkSign sign,
                                const std::map<std::size_t, Pace>& usual) {
  const std::optional<Nanos> time = time_of(sample, sign);
  if (!time) return std::nullopt;
  const Nanos expected = usual.at(sample.like).expected(sample);
  if (*time < std::max(scaled(expected, kLeastRatio), expected + kLeastExtraTime)) return std::nullopt;
  return *time - expected;
}

/// A slow link goes on being slow, whatever it carries.
bool stays_slow(std::span<const LinkSample> samples, const std::map<std::size_t, Pace>& usual,
                const LinkEpisode& link) {
  constexpr std::size_t kSamplesPerSlowOne = 3;
  constexpr std::size_t kEnoughKinds = 4;
  std::set<std::size_t> kinds;
  std::set<std::size_t> slow_kinds;
  std::size_t later = 0;
  std::size_t slow = 0;
  for (const LinkSample& sample : samples) {
    kinds.insert(sample.like);
    if (sample.time < link.episode.since) continue;
    ++later;
    if (!extra_time(sample, link.sign, usual)) continue;
    ++slow;
    slow_kinds.insert(sample.like);
  }
  return slow * kSamplesPerSlowOne >= later &&
         slow_kinds.size() >= std::min((kinds.size() + 1) / 2, kEnoughKinds);
}

/// Healthy links take turns at a third of their speed, for tens of milliseconds over sockets. Such a
/// spell fills many samples in a row, so their number does not set it apart from chance.
bool is_brief_and_mild(const LinkEpisode& link, Nanos run_time) {
  constexpr int kMostRatio = 4;
  constexpr Nanos kMostCost = std::chrono::milliseconds{500};
  constexpr double kMostRunShare = 0.1;
  return link.step < kMostRatio * link.usual_step &&
         link.episode.total < std::min(kMostCost, scaled(run_time, kMostRunShare));
}

/// The worst first.
std::vector<LinkEpisode> find_by(const LinkUse& use, LinkSign sign, const Matches& matches) {
  const std::map<std::size_t, Pace> usual = usual_paces(use, sign);
  std::vector<std::vector<Charge>> charges;
  for (const auto& [link, samples] : use.samples) {
    charges.emplace_back();
    for (const LinkSample& sample : samples) {
      if (const std::optional<Nanos> extra = extra_time(sample, sign, usual))
        charges.back().push_back(
            {sample.time, *extra, sample.early, use.per_collective ? matches.sample() : 1});
    }
  }
  std::vector<LinkEpisode> found;
  std::size_t at = 0;
  for (const auto& [link, samples] : use.samples) {
    const std::optional<Episode> episode = significant_episode(charges, at++, matches.steady_time());
    if (!episode) continue;
    LinkEpisode slow{link, sign, *episode};
    add_step_times(samples, usual, slow);
    // A send call is also long if the receiver that it wakes takes its CPU, which one pattern of traffic can
    // bring about every time.
    const bool from_calls = use.per_collective && !use.from_steps;
    const bool may_be_noise = from_calls || is_brief_and_mild(slow, matches.steady_time());
    if (!may_be_noise || stays_slow(samples, usual, slow)) found.push_back(slow);
  }
  std::ranges::stable_sort(found, std::greater<>(),
                           [](const LinkEpisode& each) { return each.episode.total; });
  return found;
}

void add_port_errors(const Trace& trace, int number, std::vector<PortErrors>& risen) {
  const Rank* rank = trace.rank(number);
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> counters;
  for (const Reading& reading : rank != nullptr ? std::span(rank->readings) : std::span<const Reading>{}) {
    if (format::field(reading.fields, "kind") != "ib_port") continue;
    for (const auto& [name, text] : reading.fields) {
      const std::optional<std::uint64_t> value = to_number<std::uint64_t>(text);
      if (!value || name == "port" || name == "rate") continue;
      const std::string counter = fmt::format("{} {}", format::field(reading.fields, "device"), name);
      counters.try_emplace(counter, *value, *value).first->second.second = *value;
    }
  }
  for (const auto& [counter, values] : counters) {
    if (values.second > values.first) risen.push_back({number, counter, values.second - values.first});
  }
}

Finding describe_link(const Trace& trace, const Matches& matches, const LinkEpisode& slow, bool from_steps) {
  const auto [sender, receiver] = slow.link;
  const Slowdown slowdown = measure_slowdown(matches, sender, slow.episode);
  Finding finding = finding_against(trace, Cause::slow_link, {sender});
  finding.peer = receiver;
  if (slow.comm != nullptr) finding.comm = slow.comm->id;
  finding.since = slow.episode.since;
  finding.lost = slowdown.lost;
  SlowLink link{.run_time = matches.steady_time(),
                .peer_host = host_of(trace, receiver),
                .sign = slow.sign,
                .from_steps = from_steps,
                .step = slow.step,
                .usual_step = slow.usual_step,
                .slow_samples = slow.episode.count,
                .samples = std::max(slow.samples, slow.episode.count),
                .slowdown = slowdown};
  for (const int rank : {sender, receiver}) add_port_errors(trace, rank, link.port_errors);
  finding.detail = std::move(link);
  return finding;
}

}  // namespace

std::vector<Finding> find_slow_links(const Trace& trace, const Matches& matches, const LinkUse& use,
                                     std::span<const Finding> starved) {
  // A rank that is slow to send or to run is slow to receive too, which holds up those that send to it.
  std::set<int> held_up;
  for (const Finding& finding : starved) held_up.insert(finding.rank().value_or(-1));
  std::vector<Finding> findings;
  for (const LinkSign sign : {LinkSign::sending, LinkSign::transit}) {
    for (const LinkEpisode& slow : find_by(use, sign, matches)) {
      const auto same_sender = std::ranges::find(findings, slow.link.sender, &Finding::rank);
      if (same_sender != findings.end() && same_sender->peer != slow.link.receiver &&
          sign == LinkSign::sending) {
        std::get<SlowLink>(same_sender->detail).other_links.push_back({slow.link.receiver, slow.step});
      }
      if (held_up.contains(slow.link.sender) || held_up.contains(slow.link.receiver)) continue;
      held_up.insert(slow.link.sender);
      if (sign == LinkSign::transit) held_up.insert(slow.link.receiver);
      findings.push_back(describe_link(trace, matches, slow, use.from_steps));
    }
  }
  return findings;
}

}  // namespace collsight
