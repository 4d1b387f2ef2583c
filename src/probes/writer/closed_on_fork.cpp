#include "probes/writer/closed_on_fork.hpp"

#include <array>

namespace collsight::record {
namespace {

/// Far more than a writer has open at one time. 0 is a free place.
constinit std::array<std::atomic<std::uint64_t>, 64> locked_files{};

/// The descriptor, and above it a digest of its file: the job may close ours, and use the number again.
std::uint64_t identity_of(int descriptor) {
  struct stat status {};
  if (descriptor < 0 || ::fstat(descriptor, &status) != 0) return 0;
  return (status.st_ino * 31 + status.st_dev) << 32U | static_cast<std::uint32_t>(descriptor);
}

}  // namespace

ClosedOnFork::ClosedOnFork(const OpenFile& file) {
  const std::uint64_t identity = identity_of(file.get());
  for (auto& place : locked_files) {
    std::uint64_t free = 0;
    if (identity == 0 || !place.compare_exchange_strong(free, identity)) continue;
    place_ = &place;
    return;
  }
}

ClosedOnFork::~ClosedOnFork() {
  if (place_ != nullptr) *place_ = 0;
}

void ClosedOnFork::close_all() noexcept {
  for (auto& place : locked_files) {
    const std::uint64_t identity = place.exchange(0);
    const auto descriptor = static_cast<int>(identity & 0xffffffffU);
    if (identity != 0 && identity_of(descriptor) == identity) ::close(descriptor);
  }
}

}  // namespace collsight::record
