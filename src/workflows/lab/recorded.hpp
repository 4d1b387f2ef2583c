// What a run's recording says: `why`'s verdict, the timeline of a range, and the socket calls.
#pragma once

#include <filesystem>
#include <string>

#include "model/finding.hpp"
#include "trace/trace.hpp"
#include "workflows/lab/row.hpp"
#include "workflows/lab/setup.hpp"

namespace collsight::lab {

/// `why_verdict`, and of the worst finding, which it also gives, `why_cause` and `why_rank`.
Row verdict_facts(const Trace& trace, std::optional<Finding>& worst);

/// `range`, and if it was seen `range_us` and `top_calls`; if a GPU was traced, `gpu_ops` and `nccl_kernels`.
Row timeline_facts(const Trace& trace, const std::string& range);

/// Calls, bytes and delayed calls, over all ranks and the whole run.
Row socket_facts(const Trace& trace);

/// Those that the setup asks for, or only the reason, as `why_summary`, if no rank was recorded.
Row recorded_facts(const std::filesystem::path& recording, const Setup& setup, std::optional<Finding>& worst);

}  // namespace collsight::lab
