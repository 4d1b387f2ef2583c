// The details of findings on why a job is slow. A `run_time` is what the finding's cost is a share of.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/role.hpp"
#include "model/rules/rule.hpp"

namespace collsight {

/// How much longer collectives took than the same ones did before.
struct Slowdown {
  Nanos lost{};
  std::size_t collectives = 0;
  bool measured = false;  ///< Against the run's own earlier collectives, for most of it.
  Nanos before{};         ///< The median of the kind that lost most, before and during the episode.
  Nanos during{};
};

/// "Stage 3 of 4".
struct PipelineStage {
  int number = 0;  ///< From 1.
  int of = 0;
};

/// What shows that a rank is late.
enum class LateSign : std::uint8_t {
  calls,  ///< Its work before single calls, against its peers'.
  peers,  ///< Its work in whole iterations, against its peers'. So for the next two.
  own_past,
  other_stages,
};

struct LateRank {
  Nanos run_time{};
  std::size_t late = 0;  ///< Of its `collectives` since the onset; or iterations, as `sign` says.
  std::size_t collectives = 0;
  std::optional<std::size_t> iteration;  ///< Of the onset.
  std::optional<PipelineStage> stage;
  LateSign sign{};
  bool measured = false;   ///< Its cost is what iterations grew by, and not a replay's.
  bool at_least = false;   ///< The replay could not see all of the other ranks' work.
  bool estimated = false;  ///< Its cost is scaled up from the calls that were timed.
  Nanos typical_lag{};
  std::vector<int> victims;  ///< Late only through waiting for it.
  std::string throttled;     ///< NVML's reasons.
  bool has_gpu = true;
  std::optional<Nanos> compute;  ///< In its compute kernels meanwhile, if those were recorded.
  std::optional<Nanos> usual_compute;
  bool slow_kernels = false;           ///< Otherwise its GPU stood idle.
  std::optional<Bytes> written_bytes;  ///< In its delays, if those look like checkpoints.
};

struct UnevenStages {
  Nanos run_time{};
  std::vector<int> stages;               ///< The heavy ones, from 1.
  std::vector<Nanos> works;              ///< Of every stage, in an iteration.
  bool once_an_iteration = false;        ///< The extra work is in one place, and not in each micro-batch.
  std::optional<std::size_t> iteration;  ///< From which on, if the run began without it.
};

struct UnevenWork {
  Nanos run_time{};
  bool as_pauses = false;  ///< Otherwise it is in nearly every iteration.
  std::size_t uneven = 0;  ///< Of the `iterations` since the onset.
  std::size_t iterations = 0;
  Nanos typical_lag{};            ///< Of the busiest rank in those.
  std::size_t ranks_in_turn = 0;  ///< That were the busiest in any of them.
  bool at_least = false;
  std::optional<std::size_t> iteration;  ///< From which on, if the run began without it.
};

struct SlowerIterations {
  Nanos run_time{};
  std::size_t iteration = 0;
  std::optional<std::size_t> until;  ///< The first that was quick again.
  Nanos before{};                    ///< The means.
  Nanos after{};
  bool has_steps = false;
  std::optional<bool> inside_collectives;  ///< These three are unknown where too few calls are timed.
  std::optional<Nanos> more_work;
  std::optional<Nanos> more_communication;
  Role role = Role::unknown;  ///< Whose communication grew most.
};

/// A link is slow at its sender if steps are slow to leave, which on RDMA includes their delivery. Over
/// sockets a step leaves as soon as the kernel has it, and a slow wire shows only in transit.
enum class LinkSign : std::uint8_t { sending, transit };

struct PortErrors {
  int rank = 0;
  std::string counter;
  std::uint64_t rise = 0;
};

struct SlowPort {
  std::string host;
  std::string name;  ///< "mlx5_0 port 1"
  double gbits = 0;  ///< A second, as are those of the like ports on other hosts.
  double usual_gbits = 0;
};

/// One host's, where no link was seen to be slow.
struct SlowPorts {
  std::vector<SlowPort> ports;
};

struct OtherLink {
  int sender = 0;
  int receiver = 0;
  Nanos step{};
};

struct SlowLink {
  Nanos run_time{};
  std::string peer_host;
  LinkSign sign{};
  bool incoming = false;   ///< The accused is the link's receiver, and the peer sends.
  bool from_steps = true;  ///< Otherwise a "step" is a socket's send call.
  Nanos step{};            ///< The median, and that of the typical link with the same traffic.
  Nanos usual_step{};
  std::size_t slow_samples = 0;
  std::size_t samples = 0;
  Slowdown slowdown;
  std::vector<PortErrors> port_errors;
  std::vector<OtherLink> other_links;  ///< Through the same card, and slow too.
  std::vector<int> carried;            ///< Other ranks whose data left through that card, by PXN.
  std::vector<SlowPort> slow_ports;    ///< On the hosts at its ends.
};

struct StarvedProxy {
  Nanos run_time{};
  Slowdown slowdown;
  std::optional<std::uint32_t> thread;  ///< None where only wake-ups show it.
  double waiting_share = 0;             ///< Of its time, in which it waited for a CPU.
  double usual_waiting_share = 0;
  bool all_ranks_short = false;
  std::string allowed_cpus;
  std::optional<Nanos> cgroup_throttled;
  std::optional<Nanos> wake;  ///< Until it takes up a posted collective: the mean.
  std::optional<Nanos> usual_wake;
};

struct PoorChoice {
  Collective collective{};
  Bytes size_bytes = 0;
  std::size_t calls = 0;
  rules::Choice used;
  rules::Choice better;
  Nanos took{};  ///< The median.
  std::optional<Nanos> table_used;
  Nanos table_better{};
};

struct PoorAlgorithm {
  Nanos run_time{};
  std::vector<PoorChoice> choices;  ///< The costliest first.
};

}  // namespace collsight
