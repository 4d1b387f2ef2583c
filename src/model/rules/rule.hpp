// A tuner rule, as NVIDIA's rule files have them: which collectives it is for, and what it chooses.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/collective.hpp"

namespace collsight::rules {

/// In a rule's conditions, it matches anything. As the channels, it leaves them to NCCL.
constexpr int kAny = -1;

/// How many of each NCCL asks a tuner about. They are the first values of their types.
constexpr int kCollectives = 5;
constexpr int kAlgorithms = 7;
constexpr int kProtocols = 3;

constexpr bool tunable(Collective collective) { return static_cast<int>(collective) < kCollectives; }

/// A set of pairs of an algorithm and a protocol, one bit each.
using Pairs = std::uint32_t;

/// As it is made, it is NCCL's default.
struct Choice {
  Algorithm algorithm = Algorithm::unknown;
  Protocol protocol = Protocol::unknown;
  std::int16_t channels = kAny;

  [[nodiscard]] bool is_default() const { return algorithm == Algorithm::unknown; }
  /// The place of its algorithm and protocol in `Pairs`. The default has none.
  [[nodiscard]] int pair() const {
    return static_cast<int>(algorithm) * kProtocols + static_cast<int>(protocol);
  }
  [[nodiscard]] bool among(Pairs pairs) const { return (pairs >> pair() & 1U) != 0; }
  static Choice of_pair(int pair) {
    return {static_cast<Algorithm>(pair / kProtocols), static_cast<Protocol>(pair % kProtocols)};
  }

  auto operator<=>(const Choice&) const = default;
};

/// A rule's conditions, but for the size.
struct Scope {
  Collective collective = Collective::all_reduce;
  int nodes = kAny;
  int ranks = kAny;
  int pipe_ops = kAny;    ///< NCCL's count of grouped operations for each channel: 1 for a call by itself.
  int registered = kAny;  ///< 1 if the buffers are registered, or a CUDA graph is being captured.

  [[nodiscard]] bool fits(int their_nodes, int their_ranks) const {
    return (nodes == kAny || nodes == their_nodes) && (ranks == kAny || ranks == their_ranks);
  }

  auto operator<=>(const Scope&) const = default;
};

/// Both ends are included.
struct Range {
  Bytes least = 0;
  Bytes most = 0;

  [[nodiscard]] bool holds(Bytes size) const { return least <= size && size <= most; }

  auto operator<=>(const Range&) const = default;
};

struct Rule {
  Scope scope;
  Range sizes;
  Choice choice;
  std::size_t line = 0;  ///< In its file, if it was read from one.
};

/// The words of rule files, in the order of NCCL's numbers.
template <class Named>
inline constexpr std::array<std::string_view, 0> kWords{};
template <>
inline constexpr std::array<std::string_view, kCollectives> kWords<Collective>{
    "broadcast", "reduce", "allgather", "reducescatter", "allreduce"};
template <>
inline constexpr std::array<std::string_view, kAlgorithms> kWords<Algorithm>{
    "tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat"};
template <>
inline constexpr std::array<std::string_view, kProtocols> kWords<Protocol>{"ll", "ll128", "simple"};

/// One that rule files have no word for is "unknown".
template <class Named>
std::string_view word(Named value) {
  const auto place = static_cast<std::size_t>(value);
  return place < kWords<Named>.size() ? kWords<Named>[place] : "unknown";
}

/// Letter case, blanks, `_` and `-` make no difference.
bool same_word(std::string_view one, std::string_view other);

template <class Named>
std::optional<Named> from_word(std::string_view text) {
  for (std::size_t at = 0; at < kWords<Named>.size(); ++at) {
    if (same_word(text, kWords<Named>[at])) return static_cast<Named>(at);
  }
  return std::nullopt;
}

/// A user's text in quotes, short and plain enough for a line of a log.
std::string quoted_field(std::string_view text);

/// `unknown protocol "LL256"; expected ll, ll128 or simple`.
template <class Named>
std::string unknown_word(std::string_view kind, std::string_view text) {
  std::string message = "unknown " + std::string(kind) + " " + quoted_field(text) + "; expected ";
  for (std::size_t at = 0; at < kWords<Named>.size(); ++at) {
    if (at > 0) message += at + 1 < kWords<Named>.size() ? ", " : " or ";
    message += kWords<Named>[at];
  }
  return message;
}

/// "tree/ll", "ring/simple, 4 channels" or "default".
std::string show_choice(Choice choice);

}  // namespace collsight::rules
