#include "probes/writer/segment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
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

std::string read_header(const OpenFile& file) {
  constexpr std::size_t kLargestHeader = std::size_t{1} << 20U;
  format::SegmentHeader header{};
  if (!file.read(&header, sizeof(header), 0) || header.magic != format::kSegmentMagic ||
      header.version != format::kVersion || header.block_bytes != format::kBlockBytes ||
      header.header_bytes < sizeof(header) || header.header_bytes > kLargestHeader) {
    return {};
  }
  std::string bytes(header.header_bytes, '\0');
  return file.read(bytes.data(), bytes.size(), 0) ? bytes : "";
}

Segment::Segment(std::string path, std::string_view header, std::size_t blocks)
    : path_(std::move(path)), file_(path_, O_RDWR | O_CREAT | O_EXCL), header_bytes_(header.size()) {
  if (file_.get() < 0) throw std::system_error(errno, std::generic_category());
  const std::size_t bytes = header.size() + blocks * format::kBlockBytes;
  // The lock keeps others from trimming the file. The mapping holds it even if the job closes every file.
  void* start = file_.lock() && file_.write(header.data(), header.size(), 0)
                    ? ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0)
                    : MAP_FAILED;
  if (start == MAP_FAILED) {
    const int error = errno;
    ::unlink(path_.c_str());
    throw std::system_error(error, std::generic_category());
  }
  ::madvise(start, bytes, MADV_DONTFORK);
  ::madvise(start, bytes, MADV_DONTDUMP);
  mapping_ = {static_cast<std::byte*>(start), bytes};
  blocks_ = {reinterpret_cast<format::Block*>(mapping_.data() + header.size()), blocks};
}

Segment::~Segment() {
  try {
    unmap_when_unused(mapping_, blocks_);
  } catch (const std::bad_alloc&) {
    // Only addresses are lost.
  }
}

bool Segment::reserve(std::size_t count) {
  const std::size_t more = (count - reserved_) * format::kBlockBytes;
  errno = ::posix_fallocate(file_.get(), static_cast<off_t>(bytes()), static_cast<off_t>(more));
  if (errno != 0) return false;
  reserved_ = count;
  return true;
}

void Segment::end_at(std::size_t count) {
  blocks_ = blocks_.first(count);
  reserved_ = count;
  file_.shorten(bytes());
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
  reserved_ = count;
  file_.shorten(bytes());
  file_.unlock();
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
