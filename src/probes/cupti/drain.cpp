#include "probes/cupti/drain.hpp"

#include <utility>

#include "probes/format/fields.hpp"
#include "probes/writer/loaded_library.hpp"
#include "probes/writer/system_files.hpp"
#include "probes/writer/writer.hpp"

namespace collsight::cupti {
namespace {

constexpr std::uint8_t code_of(format::Activity activity) { return static_cast<std::uint8_t>(activity); }

/// Says which GPU a device number means.
void state_gpu_fact(int device) {
  const record::LoadedLibrary driver("libcuda.so.1");
  int handle = 0;
  if (!driver.call("cuDeviceGet", &handle, device)) return;
  format::Fields fields = record::gpu_fields(driver, handle, "cuDeviceGetUuid");
  fields.insert({{"kind", "gpu"}, {"device", std::to_string(device)}});
  if (fields.contains("pci")) fields["pci"] = record::in_lower_case(fields["pci"]);
  std::array<char, 256> name{};
  if (driver.call("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), handle))
    fields["name"] = name.data();
  record::state_fact(fields, record::Holds::until_retracted);
}

}  // namespace

// CUPTI's clock is the wall clock, which keeps its lead until it is set. The lead is changed only when a
// reading rules it out, so that neighbouring kernels never shift against each other.
void Drain::follow_clock(const Api& api) {
  constexpr int kReadings = 3;
  for (int reading = 0; reading < kReadings; ++reading) {
    std::uint64_t stamp = 0;
    const std::int64_t before = record::monotonic_ns();
    if (api.get_timestamp(&stamp) != CuptiResult::success) return;
    const std::int64_t after = record::monotonic_ns();
    const std::int64_t implied = static_cast<std::int64_t>(stamp) - clock_lead_ns_;
    if (implied < before || implied > after)
      clock_lead_ns_ = static_cast<std::int64_t>(stamp) - (before + (after - before) / 2);
  }
}

/// A forced flush hands over activities that have not ended, and those count as lost.
bool Drain::is_finished(std::uint64_t start, std::uint64_t end) {
  const bool finished = start != 0 && end >= start;
  if (!finished) ++lost_;
  return finished;
}

template <class Record>
void Drain::append(const Record& from, format::GpuActivityRecord activity) {
  const std::uint8_t device = from.device;
  if (!described_devices_.test(device)) state_gpu_fact(device);
  described_devices_.set(device);
  activity.start_ns = static_cast<std::int64_t>(from.start) - clock_lead_ns_;
  activity.end_ns = static_cast<std::int64_t>(from.end) - clock_lead_ns_;
  activity.stream = from.stream;
  activity.device = device;
  record::append(activity);
}

void Drain::take(const ActivityKind& kind) {
  if (kind == ActivityKind::concurrent_kernel) {
    const auto& kernel = reinterpret_cast<const KernelRecord&>(kind);
    const bool is_stamp = kernel.name != nullptr && std::string_view(kernel.name) == format::kStampKernel;
    if (is_stamp || !is_finished(kernel.start, kernel.end)) return;
    if (log) log->add(kernel);
    if (!records) return;
    append(kernel,
           {.launched_ns = kernel.queued == 0 ? 0 : static_cast<std::int64_t>(kernel.queued) - clock_lead_ns_,
            .name = names_.id_of(kernel.name != nullptr ? kernel.name : ""),
            .activity = code_of(format::Activity::kernel)});
  } else if (records && (kind == ActivityKind::copy || kind == ActivityKind::peer_copy ||
                         kind == ActivityKind::memset)) {
    const auto& memory = reinterpret_cast<const MemoryRecord&>(kind);
    if (!is_finished(memory.start, memory.end)) return;
    append(memory, {.bytes = memory.bytes,
                    .activity = code_of(kind == ActivityKind::memset ? format::Activity::memset
                                                                     : format::Activity::copy)});
  }
}

void Drain::empty(const Api& api, Buffers& buffers) {
  follow_clock(api);
  // No more than the pool holds, so that a job that refills it cannot keep the caller here.
  for (std::size_t count = 0; count < Buffers::kMost; ++count) {
    const auto full = buffers.next_full();
    if (!full) break;
    ActivityKind* record = nullptr;
    while (!full->empty() && api.get_next_record(full->data(), full->size(), &record) == CuptiResult::success)
      take(*record);
    buffers.recycle(full->data());
  }
  if (std::size_t dropped = 0; api.get_dropped(nullptr, 0, &dropped) == CuptiResult::success)
    lost_ += dropped;
  if (records) record::count_dropped(lost_);
  unreported_ += std::exchange(lost_, 0) + (log ? log->flush() : 0);
}

std::uint64_t Drain::take_lost() { return std::exchange(unreported_, 0); }

}  // namespace collsight::cupti
