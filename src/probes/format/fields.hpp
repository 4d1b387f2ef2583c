// Named values, for all that is rare enough to be stored as text. An unknown value has no field.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace collsight::format {

using Fields = std::map<std::string, std::string, std::less<>>;

/// The `probe` of a segment that is empty, and says only that the NCCL probe met RCCL and stood down.
constexpr const char* kRcclProbe = "rccl";

/// A digest's segment has every event between these two, which are in ticks.
constexpr const char* kExcerptFrom = "from_ticks";
constexpr const char* kExcerptUntil = "until_ticks";

/// The NCCL probe's own kernel. It runs beside NCCL's, where it would pass for work that hides communication.
constexpr const char* kStampKernel = "collsight_stamp";

/// The text of a `warning` fact that readers know.
constexpr const char* kWrongKernelTimes =
    "this NCCL reports wrong kernel times on a communicator after an all-to-all, or after a graph replay "
    "that follows a plain call; those times are left out";

/// Each field as `name=value` and a zero byte.
std::string encode(const Fields& fields);
Fields decode_fields(std::string_view bytes);

/// The value of a field, or empty text where there is none.
std::string_view field(const Fields& fields, std::string_view name);

}  // namespace collsight::format
