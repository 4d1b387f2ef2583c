#include "import/registry.hpp"

#include <array>

namespace collsight::imports {

/// Each is defined in its format's file.
extern const Format kNcclDebugLog, kOsuLog, kNcclTestsLog, kOwnMeasurements, kKineto, kInspector, kVTimeline,
    kFlightRecorder, kNcclTestsJson, kRcclTestsJson;

std::span<const Format* const> formats() {
  // Of the traces, the one that shows most comes first.
  static constexpr std::array kFormats{&kNcclDebugLog,  &kOsuLog,       &kNcclTestsLog, &kOwnMeasurements,
                                       &kKineto,        &kInspector,    &kVTimeline,    &kFlightRecorder,
                                       &kNcclTestsJson, &kRcclTestsJson};
  return kFormats;
}

}  // namespace collsight::imports
