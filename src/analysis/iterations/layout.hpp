// How a job is parallel: what each communicator is for, and each rank's pipeline stage.
#pragma once

#include "analysis/iterations/loop.hpp"
#include "model/role.hpp"

namespace collsight {

struct Layout {
  std::vector<Role> roles;       ///< Beside the trace's communicators.
  std::vector<bool> overlapped;  ///< Likewise: whether work may go on beside its collectives.
  int stages = 1;
  std::vector<int> stage;  ///< Beside the trace's ranks, from 0.

  /// Indices into the trace's ranks, rising. The ranks of a stage run the same program.
  [[nodiscard]] std::vector<std::size_t> ranks_of(int one_stage) const;
};

Layout find_layout(const Trace& trace, const std::optional<Loop>& loop);

// roles.cpp

/// What a framework's name for a group says, such as "mesh_dp" or "TENSOR_MODEL_PARALLEL_GROUP".
std::optional<Role> role_named(std::string_view description);

/// `pipeline` or `context`, if the communicator is mostly used for sends and receives in such a pattern.
/// Those before `from` only set the job up.
Role role_by_messages(const Communicator& comm, Nanos from);

/// Settles the roles that are still unknown, by the collectives of each iteration. The stages are known.
void add_roles_by_collectives(const Trace& trace, const Loop& loop, Layout& layout);

}  // namespace collsight
