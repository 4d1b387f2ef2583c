#include "probes/writer/disk_share.hpp"

#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>

namespace collsight::record {

bool is_out_of_space(int error) { return error == ENOSPC || error == EDQUOT; }

bool DiskShare::allows(std::uint64_t bytes) {
  constexpr std::uint64_t kLargestShare = std::uint64_t{256} << 20U;
  constexpr std::uint64_t kShareOneIn = 50;
  struct statvfs disk {};
  if (bytes == 0 || ::statvfs(folder_.c_str(), &disk) != 0 || disk.f_blocks == 0) return true;
  const std::uint64_t share = std::min(kLargestShare, disk.f_blocks * disk.f_frsize / kShareOneIn);
  const std::uint64_t available = disk.f_bavail * disk.f_frsize;
  // Once the disk has room again, so has the job's whole share.
  if (available >= 2 * share) free_before_ = UINT64_MAX;
  if (available >= std::min(share, free_before_.load()) + bytes) return true;
  errno = ENOSPC;
  return false;
}

void DiskShare::before_freeing() {
  struct statvfs disk {};
  if (::statvfs(folder_.c_str(), &disk) == 0) free_before_ = disk.f_bavail * disk.f_frsize;
}

}  // namespace collsight::record
