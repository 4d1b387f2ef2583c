// What a placement can run, known before any rank starts. Each `require` throws, with the way out.
#pragma once

#include <optional>
#include <string>

#include "launch/placement.hpp"
#include "worker/plan.hpp"

namespace collsight::measure {

/// For each rank's buffers of `size`. `flag` is the one that would lower it.
void require_memory(Bytes size, const launch::Placement& placement, std::string_view flag);

/// `ranks` is the job's; `timeout` is what the run takes for a hang.
void require_faults(std::span<const bench::Fault> faults, const launch::Placement& placement, int ranks,
                    std::optional<Nanos> timeout);

/// Whether the ranks run NCCL, of version 2.`minor` or later.
bool has_nccl(const launch::Placement& placement, int minor);

/// Why the ranks cannot run that type; empty if they can.
std::optional<std::string> obstacle_to(DataType type, const launch::Placement& placement);

}  // namespace collsight::measure
