// The entry points that NCCL calls. Each succeeds whatever happens: NCCL fails the collective on an error.
#include <atomic>
#include <mutex>

#include "probes/tuner/entry.hpp"
#include "probes/tuner/loaded_rules.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::tuner {
namespace {

using rules::Choice;

constexpr const char* kName = "collsight";

/// NCCL has no more, and keeps the count in a signed byte: 256 would become a division by zero.
constexpr int kMostChannels = 64;

struct TunerContext {
  std::shared_ptr<const rules::Index> index;
  int nodes = 0;
};

/// What a live search forces. One for the process, because NCCL may ask from a thread of its own.
struct Steering {
  std::mutex mutex;
  Choice choice;
  std::uint64_t turn = 0;
  Asked asked;
};
constinit Steering forced;
/// In a user's job it is never set, and costs one load.
constinit std::atomic<bool> steered{false};

void steer(Choice choice, std::uint64_t turn) {
  const std::scoped_lock lock(forced.mutex);
  forced.choice = choice;
  forced.turn = turn;
  steered = true;
}

void last_asked(Asked* asked) {
  const std::scoped_lock lock(forced.mutex);
  *asked = forced.asked;
}

struct CostTable {
  float* costs;
  int algorithms;
  int protocols;

  [[nodiscard]] float& cost(Choice choice) const {
    return costs[static_cast<int>(choice.algorithm) * protocols + static_cast<int>(choice.protocol)];
  }
  [[nodiscard]] bool offers(Choice choice) const {
    return static_cast<int>(choice.algorithm) < algorithms && static_cast<int>(choice.protocol) < protocols &&
           cost(choice) >= 0;
  }
};

void set_channels(Choice choice, int* channels) {
  if (choice.channels > 0 && channels != nullptr) *channels = std::min<int>(choice.channels, kMostChannels);
}

void force(const CostTable& table, Choice choice, int* channels) {
  table.cost(choice) = 0;
  set_channels(choice, channels);
}

[[gnu::noinline]] void follow_steering(const TunerContext& context, const CostTable& table, int* channels) {
  const std::scoped_lock lock(forced.mutex);
  Asked& asked = forced.asked = {.turn = forced.turn, .nodes = context.nodes};
  for (int pair = 0; pair < rules::kAlgorithms * rules::kProtocols; ++pair) {
    const Choice choice = Choice::of_pair(pair);
    if (!table.offers(choice)) continue;
    asked.available |= 1U << pair;
    if (asked.own.is_default() || table.cost(choice) < table.cost(asked.own)) asked.own = choice;
  }
  if (!forced.choice.is_default() && table.offers(forced.choice)) force(table, forced.choice, channels);
}

bool has_rules(const void* context, int collective) {
  return context != nullptr && collective >= 0 && collective < rules::kCollectives;
}

Result decide(void* given, int collective, std::size_t bytes, int pipe_ops, float* costs, int algorithms,
              int protocols, int registered, int* channels) noexcept {
  if (!has_rules(given, collective) || costs == nullptr) return kSuccess;
  const TunerContext& context = *static_cast<const TunerContext*>(given);
  const CostTable table{costs, algorithms, protocols};
  if (steered.load(std::memory_order_relaxed)) [[unlikely]] {
    follow_steering(context, table, channels);
    return kSuccess;
  }
  const rules::Answer* answer =
      context.index->find({static_cast<Collective>(collective), bytes, pipe_ops, registered},
                          [table](Choice choice) { return table.offers(choice); });
  if (answer != nullptr) force(table, answer->choice, channels);
  return kSuccess;
}

Result decide_v3(void* context, int collective, std::size_t bytes, int pipe_ops, float* costs, int algorithms,
                 int protocols, int* channels) noexcept {
  return decide(context, collective, bytes, pipe_ops, costs, algorithms, protocols, 0, channels);
}

/// Version 2 shows no table, and NCCL 2.21 runs whatever it is told. So this allows only what that release
/// has a kernel and the hardware for.
bool surely_exists(Choice choice, Collective collective, bool collnet, bool nvls, int nodes) {
  if (choice.algorithm == Algorithm::ring) return true;
  if (collective != Collective::all_reduce) return false;
  const bool simple = choice.protocol == Protocol::simple;
  switch (choice.algorithm) {
    case Algorithm::tree:
      return true;
    case Algorithm::collnet_direct:
    case Algorithm::collnet_chain:
      return simple && collnet;
    case Algorithm::nvls:
      return simple && nvls && (nodes == 1 || collnet);
    case Algorithm::nvls_tree:
      return simple && nvls && nodes > 1;
    default:
      return false;
  }
}

Result decide_v2(void* given, int collective, std::size_t bytes, int collnet, int nvls, int pipe_ops,
                 int* algorithm, int* protocol, int* channels) noexcept {
  if (!has_rules(given, collective) || algorithm == nullptr || protocol == nullptr) return kSuccess;
  const TunerContext& context = *static_cast<const TunerContext*>(given);
  const rules::Question question{static_cast<Collective>(collective), bytes, pipe_ops};
  const rules::Answer* answer = context.index->find(question, [&](Choice choice) {
    return surely_exists(choice, question.collective, collnet != 0, nvls != 0, context.nodes);
  });
  if (answer == nullptr) return kSuccess;
  *algorithm = static_cast<int>(answer->choice.algorithm);
  *protocol = static_cast<int>(answer->choice.protocol);
  set_channels(answer->choice, channels);
  return kSuccess;
}

Result old_init(std::size_t ranks, std::size_t nodes, Logger log, void** context) noexcept {
  if (context == nullptr) return kSuccess;
  *context = nullptr;
  try {
    const auto node_count = static_cast<int>(nodes);
    *context = new TunerContext{rules_for(node_count, static_cast<int>(ranks), log), node_count};
  } catch (...) {
    record::warn_once("memory",
                      "no memory for the tuner's rules; this rank may now choose unlike the others");
  }
  return kSuccess;
}

Result init(void** context, std::uint64_t /*id*/, std::size_t ranks, std::size_t nodes, Logger log,
            void* /*nvlink_domains*/, void* /*constants*/) noexcept {
  return old_init(ranks, nodes, log, context);
}

Result finalize(void* context) noexcept {
  delete static_cast<TunerContext*>(context);
  return kSuccess;
}

void give_digest(std::array<char, 17>* text) noexcept {
  try {
    *text = {};
    current_digest().copy(text->data(), text->size() - 1);
  } catch (...) {
    *text = {"unknown"};
  }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {
constinit TunerV2 ncclTunerPlugin_v2{kName, old_init, decide_v2, finalize};
constinit TunerV3 ncclTunerPlugin_v3{kName, old_init, decide_v3, finalize};
constinit TunerV4 ncclTunerPlugin_v4{kName, old_init, decide, finalize};
constinit TunerV5 ncclTunerPlugin_v5{kName, init, decide, finalize};
constinit TunerV6 ncclTunerPlugin_v6{{kName, init, decide, finalize}, nullptr};
constinit TunerExports collsight_tuner_v1{give_digest, steer, last_asked};
}
#pragma GCC visibility pop

}  // namespace collsight::tuner
