// Traces slow links and slow ports to the card at fault. One card slows every link that leaves or enters
// through it, whichever rank's data that carries.
#include <algorithm>
#include <set>

#include "analysis/diagnose/slow/link_episode.hpp"
#include "analysis/diagnose/slow/ports.hpp"
#include "analysis/diagnose/slow/slow.hpp"

namespace collsight {
namespace {

/// A card goes by the rank that it belongs to.
class SlowCards {
 public:
  SlowCards(const Trace& trace, const Matches& matches, bool from_steps)
      : trace_(trace), matches_(matches), from_steps_(from_steps), ports_(find_slow_ports(trace)) {}

  /// A rank that is slow to send or to run is slow to receive too, which holds up those that send to it.
  void excuse_links_of(int rank) { held_up_.insert(rank); }

  /// `slow` has the worst first.
  void explain(std::vector<LinkEpisode> slow) {
    while (true) {
      std::erase_if(slow, [this](const LinkEpisode& each) {
        return held_up_.contains(each.carrier) || held_up_.contains(each.link.receiver);
      });
      if (slow.empty()) return;
      const auto [card, shown] = card_at_fault(slow);
      const auto is_explained = [&, card = card, shown = shown](const LinkEpisode& each) {
        return each.carrier == card || each.link.receiver == card ||
               (is_as_slow(each, shown) && crosses_hosts(each) && host(each.link.receiver) == host(card));
      };
      const auto rest = std::stable_partition(slow.begin(), slow.end(), is_explained);
      findings_.push_back(describe(card, shown, {slow.begin(), rest}));
      slow.erase(slow.begin(), rest);
      held_up_.insert(card);
      if (shown.sign == LinkSign::transit) held_up_.insert(shown.link.receiver);
    }
  }

  /// With one more for each host whose slow ports no slow link has shown.
  std::vector<Finding> take_findings() {
    std::map<std::string, SlowPorts> by_host;
    for (const SlowPort& port : ports_) {
      if (!shown_hosts_.contains(port.host)) by_host[port.host].ports.push_back(port);
    }
    for (auto& [name, ports] : by_host) {
      Finding finding{
          .cause = Cause::slow_link, .host = name, .suspect_hosts = {name}, .detail = std::move(ports)};
      if (std::ranges::count(trace_.ranks, name, &Rank::host) == 1)
        finding.ranks = {std::ranges::find(trace_.ranks, name, &Rank::host)->rank};
      findings_.push_back(std::move(finding));
    }
    return std::move(findings_);
  }

 private:
  [[nodiscard]] std::string host(int rank) const { return host_of(trace_, rank); }
  [[nodiscard]] bool crosses_hosts(const LinkEpisode& slow) const {
    return host(slow.carrier) != host(slow.link.receiver);
  }
  static bool is_as_slow(const LinkEpisode& one, const LinkEpisode& other) {
    return 2 * share(one.step - one.usual_step, one.usual_step) >=
           share(other.step - other.usual_step, other.usual_step);
  }

  /// What speaks against one end of the worst link, the weightiest first. Ranks may share a card, so the
  /// links of its host count too.
  struct Suspicion {
    bool has_slow_port = false;
    std::size_t far_ends = 0;
    std::size_t links_of_host = 0;

    auto operator<=>(const Suspicion&) const = default;
  };

  [[nodiscard]] Suspicion suspicion_of(int card, std::span<const LinkEpisode> slow) const {
    std::set<int> far_ends;
    std::set<Link> of_host;
    for (const LinkEpisode& each : slow) {
      if (!is_as_slow(each, slow.front())) continue;
      const auto [from, to] = Link{each.carrier, each.link.receiver};
      if (from == card || to == card) far_ends.insert(from == card ? to : from);
      if ((host(from) == host(card)) != (host(to) == host(card))) of_host.insert({from, to});
    }
    return {std::ranges::count(ports_, host(card), &SlowPort::host) > 0, far_ends.size(), of_host.size()};
  }

  /// An end of the worst link, the sending one unless more speaks against the other, and the link to show.
  [[nodiscard]] std::pair<int, LinkEpisode> card_at_fault(std::span<const LinkEpisode> slow) const {
    const LinkEpisode& worst = slow.front();
    const int receiver = worst.link.receiver;
    const Suspicion theirs = suspicion_of(receiver, slow);
    if (theirs <= suspicion_of(worst.carrier, slow)) return {worst.carrier, worst};
    auto sent = std::ranges::find(slow, receiver, &LinkEpisode::carrier);
    if (sent == slow.end() && theirs.far_ends == 1) {
      sent = std::ranges::find_if(slow, [&](const LinkEpisode& each) {
        return is_as_slow(each, worst) && crosses_hosts(each) && host(each.carrier) == host(receiver);
      });
    }
    return sent == slow.end() ? std::pair(receiver, worst) : std::pair(sent->carrier, *sent);
  }

  Finding describe(int card, const LinkEpisode& slow, std::span<const LinkEpisode> explained) {
    const bool incoming = card != slow.carrier;
    const int peer = incoming ? slow.carrier : slow.link.receiver;
    Finding finding = finding_against(trace_, Cause::slow_link, {card});
    finding.peer = peer;
    if (slow.comm != nullptr) finding.comm = slow.comm->id;
    finding.since = slow.episode.since;
    SlowLink link{.run_time = matches_.steady_time(),
                  .peer_host = host(peer),
                  .sign = slow.sign,
                  .incoming = incoming,
                  .from_steps = from_steps_,
                  .step = slow.step,
                  .usual_step = slow.usual_step,
                  .slow_samples = slow.episode.count,
                  .samples = std::max(slow.samples, slow.episode.count),
                  .slowdown = measure_slowdown(matches_, slow.link.sender, slow.episode)};
    finding.lost = link.slowdown.lost;
    std::set<Link> listed{{slow.carrier, slow.link.receiver}};
    std::set<int> carried;
    for (const LinkEpisode& each : explained) {
      if (each.carrier == card && each.link.sender != card) carried.insert(each.link.sender);
      if (listed.insert({each.carrier, each.link.receiver}).second)
        link.other_links.push_back({each.carrier, each.link.receiver, each.step});
    }
    link.carried = {carried.begin(), carried.end()};
    for (const int rank : {card, peer}) add_port_errors(trace_, rank, link.port_errors);
    if (crosses_hosts(slow)) {
      for (const int rank : {card, peer}) shown_hosts_.insert(host(rank));
      std::ranges::copy_if(ports_, std::back_inserter(link.slow_ports), [&](const SlowPort& port) {
        return port.host == finding.host || port.host == link.peer_host;
      });
    }
    finding.detail = std::move(link);
    return finding;
  }

  const Trace& trace_;
  const Matches& matches_;
  bool from_steps_;
  std::vector<SlowPort> ports_;
  std::set<std::string> shown_hosts_;
  std::set<int> held_up_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> find_slow_links(const Trace& trace, const Matches& matches, const LinkUse& use,
                                     std::span<const Finding> starved) {
  SlowCards cards(trace, matches, use.from_steps);
  for (const Finding& finding : starved) cards.excuse_links_of(finding.rank().value_or(-1));
  for (const LinkSign sign : {LinkSign::sending, LinkSign::transit})
    cards.explain(find_link_episodes(use, sign, matches));
  return cards.take_findings();
}

}  // namespace collsight
