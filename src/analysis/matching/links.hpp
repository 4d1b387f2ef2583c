// How long each link was busy with each collective.
#pragma once

#include <map>
#include <vector>

#include "analysis/matching/matches.hpp"

namespace collsight {

/// One direction between two job-wide ranks.
struct Link {
  int sender = 0;
  int receiver = 0;

  auto operator<=>(const Link&) const = default;
};

struct LinkSample {
  Nanos time{};
  std::size_t like = 0;  ///< Samples with the same number carried the same traffic, on whichever link.
  bool early = false;
  std::size_t steps = 0;
  Bytes bytes = 0;
  Nanos sending{};  ///< While the sender had a step on the wire, and its receiver had asked for it.
  /// While a step had left the sender and its receiver was ready for it, less the clocks' error.
  std::optional<Nanos> in_transit;
  const Communicator* comm = nullptr;
  Nanos before_receiver{};     ///< The part of `sending` in which the receiver's kernel had not begun.
  std::optional<int> carrier;  ///< The rank whose card sent it, if not the sender: NCCL's PXN.
  double card_load = 1;        ///< All that the busier of its two cards moved, over its own bytes.
};

struct LinkUse {
  std::map<Link, std::vector<LinkSample>> samples;  ///< By time.
  bool from_steps = false;                          ///< Otherwise from socket calls.
  bool per_collective = true;                       ///< Otherwise per slice of time.
};

/// From proxy steps where there are any, else from the socket probe.
LinkUse measure_links(const Trace& trace, const Matches& matches);

struct LinkSummary {
  int sender = 0;
  int receiver = 0;
  Bytes bytes = 0;
  std::size_t steps = 0;
  Nanos busy{};  ///< With at least one step on the wire.
  Nanos median_step{};
};

std::vector<LinkSummary> summarise_links(const LinkUse& use);

/// A send transfer, and the receive at its other end if that was recorded.
struct Crossing {
  const Member* sender = nullptr;
  const Transfer* send = nullptr;
  const Member* receiver = nullptr;
  const Transfer* receive = nullptr;
  Nanos receiver_start = kUnknownTime;  ///< Of the receiver's op.

  /// Null if the receiver has not begun that step.
  [[nodiscard]] const Step* received(const Step& sent) const;
};

/// The transfers of one member's op, or of the messages that make it up.
std::vector<const Transfer*> transfers_in(const Op& op, const Member& member, const Communicator& comm);
std::vector<Crossing> crossings_of(const Match& match);
std::vector<Crossing> crossings_of(const MessagePair& pair);

/// The rank's socket calls that began between these times.
std::span<const SocketMove> moves_between(const Rank& rank, Nanos from, Nanos to);

}  // namespace collsight
