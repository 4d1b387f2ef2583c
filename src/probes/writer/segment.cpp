#include "probes/writer/segment.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <vector>

#include "probes/writer/clock.hpp"
#include "probes/writer/supply.hpp"

namespace collsight::record {
namespace {

constexpr std::size_t kSmallestPage = 4096;
/// MADV_POPULATE_WRITE, from Linux 5.14, which older headers lack.
constexpr int kPopulateWrite = 23;

/// The mappings of finished segments that an idle thread still points into. Only one maintainer runs at a
/// time.
struct StaleMappings {
  pid_t process = 0;
  std::vector<std::pair<std::span<std::byte>, std::span<format::Block>>> mappings;
};

void unmap_when_unused(std::span<std::byte> mapping, std::span<format::Block> blocks) {
  static auto* stale = new StaleMappings{::getpid()};
  // A forked child does not have its parent's mappings, and may have others in their place.
  if (stale->process != ::getpid()) stale = new StaleMappings{::getpid()};
  stale->mappings.emplace_back(mapping, blocks);
  std::erase_if(stale->mappings, [](const auto& each) {
    return !supply::may_write(each.second) && ::munmap(each.first.data(), each.first.size()) == 0;
  });
}

/// The job needs the disk too, for its logs and checkpoints.
bool leaves_room(int file, std::size_t bytes) {
  constexpr std::uint64_t kMostKeptFree = std::uint64_t{256} << 20U;
  constexpr std::uint64_t kKeptFreeOneIn = 50;
  struct statvfs disk {};
  if (::fstatvfs(file, &disk) != 0 || disk.f_blocks == 0) return true;
  const std::uint64_t kept_free = std::min(kMostKeptFree, disk.f_blocks * disk.f_frsize / kKeptFreeOneIn);
  return disk.f_bavail * disk.f_frsize >= kept_free + bytes;
}

int advise(std::span<format::Block> blocks, int advice) {
  static const auto kPage = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  const std::uintptr_t into_page = reinterpret_cast<std::uintptr_t>(blocks.data()) % kPage;
  return ::madvise(reinterpret_cast<char*>(blocks.data()) - into_page, blocks.size_bytes() + into_page,
                   advice);
}

}  // namespace

std::string make_header(std::uint64_t writer, std::uint32_t number, const format::ClockPair& began,
                        std::string_view fields) {
  const std::size_t bytes =
      (sizeof(format::SegmentHeader) + fields.size() + kSmallestPage - 1) / kSmallestPage * kSmallestPage;
  const format::ClockPair now = read_clocks();
  const format::SegmentHeader header{.magic = format::kSegmentMagic,
                                     .version = format::kVersion,
                                     .header_bytes = static_cast<std::uint32_t>(bytes),
                                     .status = {.alive_ticks = now.ticks},
                                     .writer = writer,
                                     .number = number,
                                     .block_bytes = format::kBlockBytes,
                                     .fields_bytes = fields.size(),
                                     .clocks = {began, now}};
  return format::encode_header(header, fields);
}

Segment::Segment(std::string path, std::string_view header, std::size_t blocks)
    : path_(std::move(path)),
      file_(::open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)),
      header_bytes_(header.size()) {
  if (file_ < 0) throw std::system_error(errno, std::generic_category());
  const std::size_t bytes = header.size() + blocks * format::kBlockBytes;
  errno = ENOSPC;
  void* start = ::write(file_, header.data(), header.size()) == static_cast<ssize_t>(header.size())
                    ? ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0)
                    : MAP_FAILED;
  if (start == MAP_FAILED) {
    const int error = errno;
    ::close(file_);
    ::unlink(path_.c_str());
    throw std::system_error(error, std::generic_category());
  }
  // The lock tells `finish_staged` that the writer is alive.
  ::flock(file_, LOCK_SH | LOCK_NB);
  ::madvise(start, bytes, MADV_DONTFORK);
  ::madvise(start, bytes, MADV_DONTDUMP);
  mapping_ = {static_cast<std::byte*>(start), bytes};
  blocks_ = {reinterpret_cast<format::Block*>(mapping_.data() + header.size()), blocks};
}

Segment::~Segment() {
  ::close(file_);
  try {
    unmap_when_unused(mapping_, blocks_);
  } catch (const std::bad_alloc&) {
    // Only addresses are lost.
  }
}

bool Segment::deleted() const {
  struct stat status {};
  return ::fstat(file_, &status) == 0 && status.st_nlink == 0;
}

bool Segment::reserve(std::size_t count) {
  const std::size_t bytes = (count - reserved_) * format::kBlockBytes;
  const auto from = static_cast<off_t>(header_bytes_ + reserved_ * format::kBlockBytes);
  errno = leaves_room(file_, bytes) ? ::posix_fallocate(file_, from, static_cast<off_t>(bytes)) : ENOSPC;
  if (errno != 0) return false;
  reserved_ = count;
  return true;
}

void Segment::set_status(const format::WriterStatus& status) {
  std::memcpy(mapping_.data() + offsetof(format::SegmentHeader, status), &status, sizeof(status));
}

void Segment::finish(std::size_t count) {
  // A thread may be in the middle of a record, so the addresses must outlive the file's pages.
  if (::mmap(mapping_.data(), mapping_.size(), PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) == MAP_FAILED) {
    return;
  }
  ::madvise(mapping_.data(), mapping_.size(), MADV_DONTFORK);
  [[maybe_unused]] const int only_saves_space =
      ::ftruncate(file_, static_cast<off_t>(header_bytes_ + count * format::kBlockBytes));
}

void fault_in(std::span<format::Block> blocks) {
  if (advise(blocks, kPopulateWrite) == 0 || errno != EINVAL) return;
  // Adding nothing, atomically, cannot undo a store by a thread that has just taken the block.
  for (format::Block& block : blocks) {
    for (std::size_t word = 0; word < format::kBlockWords; word += kSmallestPage / sizeof(format::Word)) {
      std::atomic_ref(block.words[word]).fetch_add(0, std::memory_order_relaxed);
    }
  }
}

void page_out(std::span<format::Block> blocks) { advise(blocks, MADV_DONTNEED); }

}  // namespace collsight::record
