// Finds the first rule that matches a collective, in a time that hardly grows with the number of rules.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "model/rules/rule.hpp"

namespace collsight::rules {

struct Question {
  Collective collective{};  ///< A tunable one.
  Bytes size = 0;
  int pipe_ops = 1;
  int registered = 0;
};

struct Answer {
  std::uint32_t rule = 0;  ///< Its place among the rules given.
  Choice choice;
};

/// The rules for one communicator. Any number of threads may ask at once.
class Index {
 public:
  Index(std::span<const Rule> rules, int nodes, int ranks);

  /// The first rule that matches and whose choice `available` accepts, or null.
  template <class Available>
  const Answer* find(const Question& question, const Available& available) const {
    const Answer* first = nullptr;
    const auto look_in = [&](const Layer& layer) {
      if (layer.registered != kAny && layer.registered != question.registered) return;
      const std::uint32_t piece = piece_at(layer, question.size);
      for (std::uint32_t at = pieces_[piece].answers; at < pieces_[piece + 1].answers; ++at) {
        if (!available(answers_[at].choice)) continue;
        if (first == nullptr || answers_[at].rule < first->rule) first = &answers_[at];
        return;
      }
    };
    const std::vector<Layer>& layers = layers_[static_cast<std::size_t>(question.collective)];
    auto layer = layers.begin();
    for (; layer != layers.end() && layer->pipe_ops == kAny; ++layer) look_in(*layer);
    layer = std::ranges::lower_bound(layer, layers.end(), question.pipe_ops, {}, &Layer::pipe_ops);
    for (; layer != layers.end() && layer->pipe_ops == question.pipe_ops; ++layer) look_in(*layer);
    return first;
  }

 private:
  /// Sizes for which the same rules match. Of those with one algorithm and protocol only the first can ever
  /// win, so it has 21 answers at most, in order.
  struct Piece {
    Bytes least = 0;
    std::uint32_t answers = 0;  ///< They end where the next piece's begin.
  };

  /// The rules with the same conditions, as pieces that cover every size.
  struct Layer {
    int pipe_ops = kAny;
    int registered = kAny;
    std::uint32_t first = 0;
    std::uint32_t last = 0;
  };

  static constexpr unsigned kHintBits = 10;

  void add_layer(std::span<const Rule> rules, const std::vector<std::uint32_t>& members);

  /// A job repeats a few sizes, so the piece found last time is tried before a search.
  std::uint32_t piece_at(const Layer& layer, Bytes size) const {
    std::atomic<std::uint32_t>& hint = hints_[(size + layer.first) * 0x9e3779b97f4a7c15 >> (64 - kHintBits)];
    std::uint32_t piece = hint.load(std::memory_order_relaxed);
    if (piece >= layer.first && piece <= layer.last && pieces_[piece].least <= size &&
        (piece == layer.last || size < pieces_[piece + 1].least)) {
      return piece;
    }
    piece = layer.first;
    for (std::uint32_t count = layer.last - layer.first + 1; count > 1; count -= count / 2) {
      piece += pieces_[piece + count / 2].least <= size ? count / 2 : 0;
    }
    hint.store(piece, std::memory_order_relaxed);
    return piece;
  }

  std::array<std::vector<Layer>, kCollectives> layers_;  ///< By `pipe_ops`.
  std::vector<Piece> pieces_;
  std::vector<Answer> answers_;
  mutable std::array<std::atomic<std::uint32_t>, std::size_t{1} << kHintBits> hints_{};
};

}  // namespace collsight::rules
