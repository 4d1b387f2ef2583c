// The words of findings from the pairwise pass.
#include "output/text/findings.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

std::string show_card(const Finding& finding, const SlowPairs& slow) {
  return fmt::format("The network card {}of {}{}", slow.card.empty() ? "" : slow.card + " ",
                     show_accused(finding), finding.rank() ? "" : fmt::format(" ({})", finding.host));
}

const char* advice_on_link(const SlowPairs& slow) {
  if (slow.path == LinkPath::nvlink) {
    return "Other pairs of these GPUs have a faster link, so check the NVLink bridge or links between the "
           "two: "
           "nvidia-smi topo -m and nvlink -s.";
  }
  return slow.between_hosts
             ? "Their links to other ranks are sound, so check the route between the two."
             : "Check the path between the two on their host: for GPUs, nvidia-smi topo -m and nvlink -s.";
}

/// The summary lacks its figures.
FindingText describe_part(const Finding& finding, const SlowPairs& slow) {
  const char* way = slow.sending && slow.receiving ? "to send and to receive"
                    : slow.sending                 ? "to send"
                                                   : "to receive";
  const bool over_nvlink = slow.path == LinkPath::clique;
  const char* check_card = "Check its network card, cable and switch port, and the card's PCIe link.";
  switch (slow.part) {
    case PairFault::hosts:
      return {fmt::format("Hosts {} are slow {} beyond their own group",
                          show_some({slow.hosts.begin(), slow.hosts.end()}), way),
              {},
              "They are fast among themselves, so check the uplinks of the switch that they share."};
    case PairFault::rail:
      return {fmt::format("The rail of GPU {} is slow on all hosts", slow.rail.value_or(0)),
              {},
              "Check the switch of that rail, and how the card beside that GPU is set up."};
    case PairFault::host_network:
      return {
          fmt::format("Host {} is slow {} between hosts", finding.host, way),
          {},
          over_nvlink
              ? "Check its NVLinks, and that it has joined its rack's fabric: nvidia-smi -q and nvlink -s."
              : "Check its network cards, cables and switch ports, or leave it out of jobs."};
    case PairFault::host_inside:
      return {fmt::format("Host {} is slow between its own ranks", finding.host),
              {},
              "Check its NVSwitches and fabric manager, and that peer-to-peer access is on as elsewhere."};
    case PairFault::two_hosts:
      return {fmt::format("The path between hosts {} and {} is slow", finding.host, slow.peer_host),
              {},
              "Their links to other hosts are sound, so check the switches and routes between the two."};
    case PairFault::card:
      return {fmt::format("{} is slow {}", show_card(finding, slow), way), {}, check_card};
    case PairFault::two_cards:
      return {fmt::format("The network cards of {} and {} are slow to each other", show_accused(finding),
                          show_rank(finding.peer.value_or(-1), slow.peer_host)),
              {},
              "The pass cannot tell which of the two it is. Check both, and the route between them."};
    case PairFault::rank:
      return {fmt::format("{} is slow {}{}", capitalised(show_accused(finding)), way,
                          slow.between_hosts ? " between hosts" : ""),
              {},
              slow.between_hosts && !over_nvlink
                  ? check_card
                  : "Check its own path to the others: for a GPU, its NVLinks and PCIe link."};
    case PairFault::link:
      break;
  }
  return {fmt::format("The link from {} to {} is slow", show_accused(finding),
                      show_rank(finding.peer.value_or(-1), slow.peer_host)),
          {},
          advice_on_link(slow)};
}

}  // namespace

FindingText describe(const Finding& finding, const SlowPairs& slow) {
  FindingText text = describe_part(finding, slow);
  text.summary += fmt::format(": {}, against {:.3g} for others.", show_gbps(slow.gbps), slow.usual_gbps);
  if (slow.part == PairFault::link) {
    text.add("That is the best of {} of {} in the pairwise pass.", counted(slow.samples, "message"),
             show_bytes(slow.size_bytes));
  } else {
    text.add("In the pairwise pass, {} of {} such links were slow.", slow.slow_links, slow.links);
  }
  if (slow.through_pxn)
    text.add("Under PXN, the host's other ranks send through that card too, and are not at fault.");
  if (slow.reverse_gbps) text.add("The way back is slow too: {}.", show_gbps(*slow.reverse_gbps));
  return text;
}

}  // namespace collsight
