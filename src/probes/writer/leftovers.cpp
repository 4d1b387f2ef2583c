#include "probes/writer/leftovers.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <filesystem>

#include "probes/format/fields.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/mirror.hpp"
#include "probes/writer/segment.hpp"
#include "probes/writer/staging.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::record {
namespace {

/// A destination that is missing may only be unmounted, or belong to another container.
constexpr std::time_t kUndeliverableSeconds = std::time_t{7} * 24 * 3600;
constexpr int kOpenLeftover = O_RDWR | O_NOFOLLOW | O_NONBLOCK;

/// A lock may not reach across hosts. Containers have host names of their own, but their host's boot id.
bool written_on_this_host(std::string_view header) {
  const format::Fields fields = format::decode_fields(header.substr(sizeof(format::SegmentHeader)));
  const std::string boot = boot_id();
  return format::field(fields, "host") == host_name() ||
         (!boot.empty() && format::field(fields, "clock").find(boot) != std::string_view::npos);
}

/// The length without the reserve. It is never less than the header promises to readers.
std::uint64_t used_bytes(const OpenFile& file, std::uint64_t size) {
  format::SegmentHeader header{};
  if (!file.read(&header, sizeof(header), 0) || size < header.header_bytes) return size;
  std::uint64_t blocks = (size - header.header_bytes + format::kBlockBytes - 1) / format::kBlockBytes;
  for (format::BlockHeader last{}; blocks > header.status.blocks; --blocks) {
    if (!file.read(&last, sizeof(last), header.header_bytes + (blocks - 1) * format::kBlockBytes))
      return size;
    if (last.magic != 0 || last.used != 0) break;
  }
  return std::min(size, header.header_bytes + blocks * format::kBlockBytes);
}

bool has_reserve(const OpenFile& file) {
  format::SegmentHeader header{};
  return file.read(&header, sizeof(header), 0) &&
         file.size() > header.header_bytes + header.status.blocks * format::kBlockBytes;
}

/// False if it is not a segment, or may have a writer.
bool trim(const OpenFile& file) {
  // A writer takes its lock before it writes the header, so the header must be seen first.
  const std::string header = read_header(file);
  if (header.empty() || !written_on_this_host(header) || !file.lock()) return false;
  const std::uint64_t size = file.size();
  if (const std::uint64_t used = used_bytes(file, size); used < size) file.shorten(used);
  file.unlock();
  return true;
}

bool is_undeliverable(const OpenFile& file, const std::string& destination) {
  struct stat status {};
  return ::access(destination.c_str(), F_OK) != 0 && errno == ENOENT && ::fstat(file.get(), &status) == 0 &&
         std::time(nullptr) - status.st_mtime > kUndeliverableSeconds;
}

void deliver(const StagingFolder& staging) {
  for (const std::string& name : names_in(staging.path())) {
    const std::string path = staging.path() + "/" + name;
    const OpenFile file(path, kOpenLeftover);
    const bool never_begun = file.get() >= 0 && file.size() == 0 && file.lock();
    if (never_begun || (trim(file) && (copy_segment(file, staging.destination(), name) ||
                                       is_undeliverable(file, staging.destination())))) {
      ::unlink(path.c_str());
    }
  }
}

}  // namespace

void trim_abandoned(const std::string& folder) {
  if (!safe_to_map(folder)) return;
  const std::string prefix = folder + "/";
  for (const std::string& name : names_in(folder)) {
    if (!name.ends_with(format::kSegmentSuffix)) continue;
    const OpenFile file(prefix + name, kOpenLeftover);
    if (has_reserve(file)) trim(file);
  }
}

void deliver_abandoned(const std::vector<std::string>& places, const std::string& only_for) {
  for (const std::string& place : places) {
    for (const std::string& path : staging_folders_in(place)) {
      const StagingFolder staging(path);
      std::error_code ignored;
      if (staging.held() &&
          (only_for.empty() || std::filesystem::equivalent(only_for, staging.destination(), ignored))) {
        deliver(staging);
        if (!only_for.empty() && !names_in(staging.path()).empty())
          warn_once("undelivered", "a killed rank's last events could not be copied to " + only_for +
                                       "; they are in " + staging.path());
      }
    }
  }
}

void clear_leftovers(const std::string& folder) noexcept try {
  trim_abandoned(folder);
  deliver_abandoned(staging_places(), folder);
} catch (const std::exception& error) {
  warn_once("leftovers", error.what());
}

}  // namespace collsight::record
