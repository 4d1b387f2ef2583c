#include "floor.hpp"

#include <array>
#include <bit>

#include "probes/writer/clock.hpp"

namespace collsight::benchmark {
namespace {

std::array<std::array<std::uint64_t, 4>, 4096> floor_ring;
std::size_t floor_entries = 0;

int append_entry(void* handle, std::uint64_t what, std::uint64_t value) {
  auto& entry = floor_ring[floor_entries++ % floor_ring.size()];
  entry = {record::ticks(), std::bit_cast<std::uint64_t>(handle), what, value};
  // Nothing reads the ring, so the compiler would drop the stores.
  asm volatile("" : : "m"(entry));
  return 0;
}

}  // namespace

const nccl::PluginV5 kFloorPlugin{.name = "floor",
                                  .start =
                                      [](void* /*context*/, void** handle, nccl::Event* event) {
                                        *handle = event;
                                        return append_entry(event->parent, event->type, 0);
                                      },
                                  .stop = [](void* handle) { return append_entry(handle, 0, 0); },
                                  .state =
                                      [](void* handle, int state, nccl::StateArguments* arguments) {
                                        return append_entry(handle, static_cast<std::uint64_t>(state),
                                                            arguments->bytes);
                                      }};

}  // namespace collsight::benchmark
