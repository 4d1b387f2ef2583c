#include "analysis/diagnose/hosts/cover.hpp"

#include <algorithm>
#include <utility>

#include "base/stats/chance.hpp"

namespace collsight {
namespace {

/// That any host of a sound cluster stands out so far by chance.
constexpr double kChanceOfFalseBlame = 0.03;

/// The runs of one set of hosts on one day. A fault of the path between them repeats, so they count once.
struct Outing {
  const ScoredRun* first = nullptr;
  bool bad = false;
  bool explained = false;
};

struct OutingCount {
  std::size_t all = 0;
  std::size_t bad = 0;
};

struct HostCase {
  BlamedHost blamed;
  double chance = 1;
};

/// One way to be bad: to fail, to be slow, or to be slow in one kind of run. Each is looked at by itself, so
/// that the noise of one does not hide another.
class Symptom {
 public:
  void add(const ScoredRun& run, bool bad) {
    const auto [place, is_new] = places_.try_emplace({run.day, run.hosts}, outings_.size());
    if (is_new) {
      outings_.push_back({&run});
      for (const std::size_t host : run.hosts) by_host_[host].push_back(place->second);
    }
    outings_[place->second].bad |= bad;
  }

  [[nodiscard]] bool is_seen() const { return std::ranges::any_of(outings_, &Outing::bad); }

  void explain(const BlamedHost& blamed) {
    for (Outing& outing : outings_) outing.explained |= blamed.has(*outing.first);
  }

  /// Keeps the surer of `best` and its own best case. `symptoms` is how many are tried.
  void find_case(std::size_t symptoms, std::optional<HostCase>& best) {
    before_.assign(1, {});
    for (const Outing& outing : outings_) {
      const std::size_t open = outing.explained ? 0 : 1;
      before_.push_back({before_.back().all + open, before_.back().bad + (outing.bad ? open : 0)});
    }
    for (const auto& [host, places] : by_host_) {
      const std::optional<HostCase> own = case_against(host, symptoms);
      if (own && (!best || own->chance < best->chance)) best = own;
    }
  }

 private:
  using Outings = std::vector<const Outing*>;

  [[nodiscard]] Outings open_outings(std::size_t host, Day from = Day::min(), Day until = Day::max()) const {
    Outings open;
    for (const std::size_t at : by_host_.at(host)) {
      const Outing& outing = outings_[at];
      if (!outing.explained && outing.first->day >= from && outing.first->day <= until)
        open.push_back(&outing);
    }
    return open;
  }

  [[nodiscard]] OutingCount count_within(Day from, Day until) const {
    const auto day = [](const Outing& each) { return each.first->day; };
    const OutingCount low = before_[std::ranges::lower_bound(outings_, from, {}, day) - outings_.begin()];
    const OutingCount high = before_[std::ranges::upper_bound(outings_, until, {}, day) - outings_.begin()];
    return {high.all - low.all, high.bad - low.bad};
  }

  /// Drops the good days at the end, if they are enough to show that it is well again.
  static Day drop_recovery(Outings& own) {
    std::map<Day, bool> days;
    for (const Outing* outing : own) days[outing->first->day] |= outing->bad;
    const Day last_bad = last_day_of_fault(days);
    std::erase_if(own, [last_bad](const Outing* each) { return each->first->day > last_bad; });
    return last_bad;
  }

  /// Tries each day from which it may have been bad.
  [[nodiscard]] std::optional<HostCase> case_against(std::size_t host, std::size_t symptoms) const {
    Outings own = open_outings(host);
    if (std::ranges::none_of(own, &Outing::bad)) return std::nullopt;
    const Day until = drop_recovery(own);
    std::optional<HostCase> best;
    OutingCount since;
    bool day_is_bad = false;
    for (std::size_t at = own.size(); at-- > 0;) {
      ++since.all;
      since.bad += own[at]->bad ? 1 : 0;
      day_is_bad |= own[at]->bad;
      const Day day = own[at]->first->day;
      if ((at > 0 && own[at - 1]->first->day == day) || (!std::exchange(day_is_bad, false) && at > 0))
        continue;
      const bool always = at == 0 && until == Day::max();
      const std::optional<double> chance =
          chance_if_sound(since, count_within(day, own.back()->first->day), always, symptoms);
      if (chance && (!best || *chance < best->chance))
        best = {{{host}, at == 0 ? Day::min() : day, until}, *chance};
    }
    return best && tell_from_partners(best->blamed) ? best : std::nullopt;
  }

  /// Empty if a sound host could well have done as badly. `then` counts all hosts' outings in those days.
  [[nodiscard]] std::optional<double> chance_if_sound(OutingCount own, OutingCount then, bool always,
                                                      std::size_t symptoms) const {
    const auto rate = [own](OutingCount count) {
      return (static_cast<double>(count.bad - own.bad) + 0.5) / static_cast<double>(count.all - own.all + 1);
    };
    const std::size_t good_others = then.all - own.all - (then.bad - own.bad);
    if (good_others == 0 || own.bad == 0) return std::nullopt;
    const bool without_fail = own.bad == own.all;
    // Where several hosts have gone bad for good, while another stayed well, the other days show what chance
    // does.
    const OutingCount all = before_.back();
    const bool has_lasted =
        without_fail && own.all >= kFewestDays && good_others >= own.all && all.all > then.all;
    const double usual = has_lasted ? rate({all.all - then.all + own.all, all.bad - then.bad + own.bad})
                                    : std::max(rate(all), then.bad > own.bad ? rate(then) : 0);
    const double chance = chance_of_at_least(own.bad, own.all, usual);
    const auto tries = static_cast<double>(by_host_.size() * (without_fail ? 1 : symptoms));
    return (without_fail && always) || chance * tries < kChanceOfFalseBlame ? std::optional(chance)
                                                                            : std::nullopt;
  }

  /// Another host may have been in each of its bad outings. It joins the blame if the two never ran apart.
  /// False if this one also did well, since the path between them then explains more.
  bool tell_from_partners(BlamedHost& blamed) const {
    const std::size_t host = blamed.hosts.front();
    const Outings own = open_outings(host, blamed.from, blamed.until);
    std::map<std::size_t, std::ptrdiff_t> together;
    for (const Outing* outing : own) {
      for (const std::size_t other : outing->first->hosts) together[other] += outing->bad ? 1 : 0;
    }
    const std::ptrdiff_t bad = together.extract(host).mapped();
    for (const auto& [other, count] : together) {
      if (count < bad) continue;
      const Outings others = open_outings(other, blamed.from, blamed.until);
      const bool did_well = bad < std::ssize(own) || open_outings(host).size() > own.size();
      if (others.size() == own.size() && open_outings(other) == open_outings(host)) {
        blamed.hosts.push_back(other);
      } else if (did_well || std::ranges::count_if(others, &Outing::bad) > bad) {
        return false;
      }
    }
    return true;
  }

  std::map<std::pair<Day, std::vector<std::size_t>>, std::size_t> places_;
  std::vector<Outing> outings_;  ///< The earliest day first.
  std::map<std::size_t, std::vector<std::size_t>> by_host_;
  std::vector<OutingCount> before_;  ///< Of those not yet explained, before each outing.
};

std::vector<Symptom> symptoms_of(const Scores& scores) {
  std::vector<Symptom> symptoms(2);
  std::map<std::size_t, Symptom> by_kind;
  for (const ScoredRun& run : scores.runs) {
    symptoms[0].add(run, run.failed);
    if (run.failed || run.share) symptoms[1].add(run, run.failed || run.slow);
    if (run.share) by_kind[run.kind].add(run, run.slow);
  }
  for (auto& [kind, symptom] : by_kind) symptoms.push_back(std::move(symptom));
  std::erase_if(symptoms, [](const Symptom& each) { return !each.is_seen(); });
  return symptoms;
}

}  // namespace

std::vector<BlamedHost> cover_bad_runs(const Scores& scores) {
  std::vector<Symptom> symptoms = symptoms_of(scores);
  std::vector<BlamedHost> blamed;
  while (true) {
    std::optional<HostCase> best;
    for (Symptom& symptom : symptoms) symptom.find_case(symptoms.size(), best);
    if (!best) return blamed;
    for (Symptom& symptom : symptoms) symptom.explain(best->blamed);
    blamed.push_back(std::move(best->blamed));
  }
}

}  // namespace collsight
