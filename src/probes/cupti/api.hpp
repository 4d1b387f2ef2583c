// The CUPTI functions that the probe calls, found at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "probes/cupti/activity.hpp"

namespace collsight::cupti {

enum class CuptiResult : std::uint32_t { success = 0, has_subscriber = 39 };
enum class Flush : std::uint32_t {
  complete = 0,  ///< Only the buffers in which every record is complete.
  forced = 1,
};

using BufferRequested = void(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records);
using BufferCompleted = void(void* context, std::uint32_t stream, std::uint8_t* buffer, std::size_t bytes,
                             std::size_t valid_bytes);
using Timestamp = std::uint64_t();
using Callback = void(void* user, std::uint32_t domain, std::uint32_t id, const void* data);

struct Api {
  CuptiResult (*get_version)(std::uint32_t*);
  CuptiResult (*get_result_string)(CuptiResult, const char**);
  CuptiResult (*get_timestamp)(std::uint64_t*);
  CuptiResult (*subscribe)(void** subscriber, Callback*, void* user);
  CuptiResult (*unsubscribe)(void* subscriber);
  CuptiResult (*register_callbacks)(BufferRequested*, BufferCompleted*);
  CuptiResult (*enable)(ActivityKind);
  CuptiResult (*disable)(ActivityKind);
  CuptiResult (*enable_latency_timestamps)(std::uint8_t);
  CuptiResult (*flush_all)(Flush);
  CuptiResult (*get_next_record)(std::uint8_t* buffer, std::size_t valid_bytes, ActivityKind** record);
  CuptiResult (*get_dropped)(void* context, std::uint32_t stream, std::size_t* dropped);
  CuptiResult (*finalize)();
  CuptiResult (*register_timestamp)(Timestamp*);  ///< Null before CUDA 11.6.

  /// Throws, naming `action` and CUPTI's reason, unless `result` is success.
  void check(CuptiResult result, const std::string& action) const;
};

/// The CUPTI that the process has loaded, or else one that suits its driver. Throws if there is none.
Api load_api();

}  // namespace collsight::cupti
