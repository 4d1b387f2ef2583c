#include "analysis/diagnose/slow/link_episode.hpp"

#include <algorithm>
#include <set>

#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

/// Healthy links over sockets differ by up to about this much, with the cores and NUMA nodes at their ends.
constexpr double kNoisyRatio = 2;
/// A port that fails loses half of its lanes or of their speed. Latency does not double with that, so its
/// steps take somewhat less than twice as long.
constexpr double kSteadyRatio = 1.5;
constexpr Nanos kLeastExtraTime = std::chrono::microseconds{100};

struct Pace {
  double us_per_step = 0;
  double us_per_byte = 0;
  double card_load = 1;
};

Pace typical_pace(std::span<const Pace> paces) {
  return {lower_median(transformed(paces, &Pace::us_per_step)),
          lower_median(transformed(paces, &Pace::us_per_byte)),
          lower_median(transformed(paces, &Pace::card_load))};
}

/// For each kind of traffic, the pace of the typical link.
class UsualPaces {
 public:
  UsualPaces(const LinkUse& use, LinkSign sign) : sign_(sign) {
    std::map<std::size_t, std::vector<Pace>> of_links;
    for (const auto& [link, samples] : use.samples) {
      std::map<std::size_t, std::vector<Pace>> own;
      for (const LinkSample& sample : samples) {
        const std::optional<Nanos> time = whole_time(sample);
        if (!time) continue;
        own[sample.like].push_back({to_us(*time) / static_cast<double>(sample.steps),
                                    to_us(*time) / static_cast<double>(std::max<Bytes>(1, sample.bytes)),
                                    sample.card_load});
      }
      for (const auto& [like, paces] : own) of_links[like].push_back(typical_pace(paces));
    }
    for (const auto& [like, paces] : of_links) usual_[like] = typical_pace(paces);
  }

  /// The time that the link answers for, which a late receiver's is not.
  [[nodiscard]] std::optional<Nanos> time_of(const LinkSample& sample) const {
    const std::optional<Nanos> time = whole_time(sample);
    return time ? std::optional(*time - sample.before_receiver) : std::nullopt;
  }

  /// For a sample that has a time.
  [[nodiscard]] Nanos expected(const LinkSample& sample) const {
    const Pace& pace = usual_.at(sample.like);
    return from_us(std::max(pace.us_per_step * static_cast<double>(sample.steps),
                            pace.us_per_byte * static_cast<double>(sample.bytes)));
  }

  /// How much longer than on the typical link a sample took, if that is enough to count.
  [[nodiscard]] std::optional<Nanos> extra_time(const LinkSample& sample, double ratio) const {
    const std::optional<Nanos> time = time_of(sample);
    if (!time) return std::nullopt;
    const Nanos usual = expected(sample);
    if (*time < std::max(scaled(usual, ratio), usual + kLeastExtraTime)) return std::nullopt;
    return *time - usual;
  }

  /// Whether half the speed would show in it, and could not come from sharing a card with more traffic than
  /// the typical link does, as within a tree.
  [[nodiscard]] bool shows_speed(const LinkSample& sample) const {
    constexpr double kMostExtraLoad = 1.1;
    return time_of(sample) && scaled(expected(sample), kSteadyRatio - 1) >= kLeastExtraTime &&
           sample.card_load <= kMostExtraLoad * usual_.at(sample.like).card_load;
  }

 private:
  [[nodiscard]] std::optional<Nanos> whole_time(const LinkSample& sample) const {
    return sign_ == LinkSign::sending ? sample.sending : sample.in_transit;
  }

  LinkSign sign_;
  std::map<std::size_t, Pace> usual_;
};

/// Whether at least two links, and half of all, keep the typical pace so closely that one at half speed
/// stands out. Sockets over loopback do not.
bool is_quiet(const LinkUse& use, const UsualPaces& usual) {
  constexpr double kQuietRatio = 1.25;
  constexpr std::ptrdiff_t kSamplesPerSlowOne = 10;
  const auto is_slower = [&usual](const LinkSample& sample) {
    return usual.time_of(sample) > scaled(usual.expected(sample), kQuietRatio);
  };
  int judged = 0;
  int quiet = 0;
  for (const auto& [link, samples] : use.samples) {
    if (std::ssize(samples) < kSamplesPerSlowOne) continue;
    ++judged;
    if (std::ranges::count_if(samples, is_slower) * kSamplesPerSlowOne <= std::ssize(samples)) ++quiet;
  }
  return quiet >= 2 && 2 * quiet >= judged;
}

LinkUse samples_that_show_speed(const LinkUse& use, const UsualPaces& usual) {
  LinkUse part{.from_steps = use.from_steps, .per_collective = use.per_collective};
  for (const auto& [link, samples] : use.samples) {
    for (const LinkSample& sample : samples) {
      if (usual.shows_speed(sample)) part.samples[link].push_back(sample);
    }
  }
  return part;
}

void add_step_times(std::span<const LinkSample> samples, const UsualPaces& usual, LinkEpisode& slow) {
  std::vector<Nanos> own;
  std::vector<Nanos> others;
  std::vector<int> carriers;
  for (const LinkSample& sample : samples) {
    const std::optional<Nanos> time = usual.time_of(sample);
    if (!time || sample.time < slow.episode.since) continue;
    ++slow.samples;
    const Nanos expected = usual.expected(sample);
    if (2 * (*time - expected) < slow.episode.typical) continue;
    own.push_back(*time / static_cast<std::int64_t>(sample.steps));
    others.push_back(expected / static_cast<std::int64_t>(sample.steps));
    carriers.push_back(sample.carrier.value_or(slow.link.sender));
    slow.comm = sample.comm;
  }
  slow.step = lower_median(std::move(own));
  slow.usual_step = lower_median(std::move(others));
  slow.carrier = carriers.empty() ? slow.link.sender : lower_median(std::move(carriers));
}

/// A slow link goes on being slow, whatever it carries.
bool stays_slow(std::span<const LinkSample> samples, const UsualPaces& usual, double ratio, Nanos since) {
  constexpr std::size_t kSamplesPerSlowOne = 3;
  constexpr std::size_t kEnoughKinds = 4;
  std::set<std::size_t> kinds;
  std::set<std::size_t> slow_kinds;
  std::size_t later = 0;
  std::size_t slow = 0;
  for (const LinkSample& sample : samples) {
    kinds.insert(sample.like);
    if (sample.time < since) continue;
    ++later;
    if (!usual.extra_time(sample, ratio)) continue;
    ++slow;
    slow_kinds.insert(sample.like);
  }
  return slow * kSamplesPerSlowOne >= later &&
         slow_kinds.size() >= std::min((kinds.size() + 1) / 2, kEnoughKinds);
}

/// A port's rate holds for nearly every sample while it lasts.
bool is_steady(std::span<const LinkSample> samples, const UsualPaces& usual, const Episode& episode) {
  constexpr double kLeastSlowShare = 0.8;
  double during = 0;
  double slow = 0;
  for (const LinkSample& sample : samples) {
    if (sample.time < episode.since || sample.time >= episode.until) continue;
    ++during;
    if (usual.extra_time(sample, kSteadyRatio)) ++slow;
  }
  return slow >= kLeastSlowShare * during;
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

/// Of the links that take `ratio` times as long as the typical one.
std::vector<LinkEpisode> episodes_at(double ratio, const LinkUse& use, LinkSign sign, const UsualPaces& usual,
                                     const Matches& matches) {
  std::vector<std::vector<Charge>> charges;
  for (const auto& [link, samples] : use.samples) {
    charges.emplace_back();
    for (const LinkSample& sample : samples) {
      if (const std::optional<Nanos> extra = usual.extra_time(sample, ratio))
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
    if (!may_be_noise || stays_slow(samples, usual, ratio, episode->since)) found.push_back(slow);
  }
  return found;
}

}  // namespace

std::vector<LinkEpisode> find_link_episodes(const LinkUse& use, LinkSign sign, const Matches& matches) {
  const UsualPaces usual(use, sign);
  std::vector<LinkEpisode> found = episodes_at(kNoisyRatio, use, sign, usual, matches);
  const LinkUse large = use.from_steps ? samples_that_show_speed(use, usual) : LinkUse{};
  if (is_quiet(large, usual)) {
    for (const LinkEpisode& slow : episodes_at(kSteadyRatio, large, sign, usual, matches)) {
      if (!is_steady(large.samples.at(slow.link), usual, slow.episode)) continue;
      // Near twice the time, the higher bar finds only some of the slow samples.
      const auto known = std::ranges::find(found, slow.link, &LinkEpisode::link);
      if (known == found.end()) {
        found.push_back(slow);
      } else if (slow.episode.total > known->episode.total) {
        *known = slow;
      }
    }
  }
  std::ranges::stable_sort(found, std::greater<>(),
                           [](const LinkEpisode& each) { return each.episode.total; });
  return found;
}

}  // namespace collsight
