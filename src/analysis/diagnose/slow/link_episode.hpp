// The stretches of time in which a link was slower than the typical one with the same traffic.
#pragma once

#include "analysis/diagnose/slow/episode.hpp"
#include "analysis/matching/links.hpp"

namespace collsight {

struct LinkEpisode {
  Link link;
  LinkSign sign{};
  Episode episode;
  int carrier = 0;  ///< The rank whose card sent the data: the sender, but for PXN.
  Nanos step{};     ///< Median time a step, and that of the typical link with the same traffic.
  Nanos usual_step{};
  std::size_t samples = 0;
  const Communicator* comm = nullptr;
};

/// Those that are no noise, the worst first.
std::vector<LinkEpisode> find_link_episodes(const LinkUse& use, LinkSign sign, const Matches& matches);

}  // namespace collsight
