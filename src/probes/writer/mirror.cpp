#include "probes/writer/mirror.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "probes/writer/segment.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::record {
namespace {

/// The length of the header, or 0 if it could not be copied.
std::size_t copy_header(const OpenFile& from, const OpenFile& to, format::WriterState if_open) {
  if (to.get() < 0) return 0;
  std::string header = read_header(from);
  if (header.size() < sizeof(format::SegmentHeader)) return 0;
  char* const place =
      &header[offsetof(format::SegmentHeader, status) + offsetof(format::WriterStatus, state)];
  format::WriterState state{};
  std::memcpy(&state, place, sizeof(state));
  if (format::is_open(state)) std::memcpy(place, &if_open, sizeof(if_open));
  return to.write(header.data(), header.size(), 0) ? header.size() : 0;
}

std::uint64_t growth(const OpenFile& file, std::uint64_t bytes) {
  return bytes - std::min(bytes, file.size());
}

}  // namespace

bool copy_segment(const OpenFile& from, const std::string& folder, const std::string& name) {
  OpenFile to(folder + "/" + name, O_WRONLY | O_CREAT);
  std::size_t at = copy_header(from, to, format::WriterState::open);
  if (at == 0 || !DiskShare(folder).allows(growth(to, from.size()))) return false;
  const auto block = std::make_unique<format::Block>();
  for (const std::uint64_t end = from.size(); at < end; at += format::kBlockBytes) {
    if (!from.read(block.get(), format::kBlockBytes, at) || !to.write(block.get(), format::kBlockBytes, at)) {
      return false;
    }
  }
  return to.close();
}

Mirror::Mirror(const std::string& destination, std::uint64_t writer,
               std::shared_ptr<FinishedSegments> finished, std::shared_ptr<DiskShare> share)
    : staging_(destination, writer), finished_(std::move(finished)), share_(std::move(share)) {}

void Mirror::note(const std::string& segment, Changes changes) {
  const std::scoped_lock lock(mutex_);
  Changes& all = changes_[segment];
  all.blocks.merge(changes.blocks);
  all.finished |= changes.finished;
  all.deleted |= changes.deleted;
}

bool Mirror::copy_changes(const std::string& segment, const Changes& changes) {
  const std::string local = staging_.path() + "/" + segment;
  const std::string copy = staging_.destination() + "/" + segment;
  if (changes.deleted) return ::unlink(copy.c_str()) == 0 || errno == ENOENT;
  const OpenFile from(local, O_RDONLY);
  if (from.get() < 0) return errno == ENOENT;
  OpenFile to(copy, O_WRONLY | O_CREAT);
  // The header goes even into the job's share: it tells readers that the writer lives, and what is missing.
  const std::size_t header_bytes = copy_header(from, to, format::WriterState::copied);
  if (header_bytes == 0) return false;
  const std::size_t blocks = changes.blocks.empty() ? 0 : *changes.blocks.rbegin() + 1;
  if (!share_->allows(growth(to, header_bytes + blocks * format::kBlockBytes))) return false;
  const auto block = std::make_unique<format::Block>();
  for (const std::size_t number : changes.blocks) {
    const std::size_t at = header_bytes + number * format::kBlockBytes;
    if (!from.read(block.get(), format::kBlockBytes, at)) return false;
    // Words past the seal may have been read in the middle of a store.
    block->header.used = format::sealed_words(block->header.seal);
    if (!to.write(block.get(), format::kBlockBytes, at)) return false;
  }
  // Closing is what makes NFS show the copy to other hosts, and report a full disk.
  if (!to.close()) return false;
  if (changes.finished) ::unlink(local.c_str());
  return true;
}

bool Mirror::copy_making_room(const std::string& segment, const Changes& changes,
                              std::uint64_t unfinished_bytes) {
  // A network file system may show freed space late, so no more is deleted than the changes need.
  const std::uint64_t needed = (changes.blocks.size() + 1) * format::kBlockBytes;
  for (std::uint64_t freed = 0; !copy_changes(segment, changes);) {
    if (!is_out_of_space(errno)) return false;
    met_full_disk_ = true;
    if (freed >= needed) return false;
    // A few new events are not worth all the old ones.
    const auto oldest =
        finished_->take_oldest(kSmallestSegment - std::min(kSmallestSegment, unfinished_bytes));
    if (!oldest) return false;
    if (freed == 0) share_->before_freeing();
    ::unlink((oldest->folder + "/" + oldest->name).c_str());
    const std::string copy = staging_.destination() + "/" + oldest->name;
    freed += OpenFile(copy, O_RDONLY).size();
    ::unlink(copy.c_str());
  }
  return true;
}

void Mirror::copy() {
  std::unique_lock lock(mutex_);
  std::map<std::string, Changes> due = std::exchange(changes_, {});
  lock.unlock();
  std::uint64_t unfinished_bytes = 0;
  for (const auto& [segment, changes] : due) {
    if (!changes.finished) unfinished_bytes += changes.blocks.size() * format::kBlockBytes;
  }
  for (auto& [segment, changes] : due) {
    if (copy_making_room(segment, changes, unfinished_bytes)) continue;
    const std::string cause = std::generic_category().message(errno);
    warn_once("disk", "cannot copy the recording to " + staging_.destination() + ": " + cause +
                          "; the rest waits in " + staging_.path() + " and the job runs on");
    note(segment, std::move(changes));
  }
}

}  // namespace collsight::record
