#include "base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <random>
#include <system_error>

#include "base/error.hpp"

namespace collsight {
namespace {

bool write_all(const Descriptor& file, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(file.get(), content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

std::string last_system_error() { return std::generic_category().message(errno); }

std::string read_file(const std::filesystem::path& path, Bytes limit) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) {
    throw Error("{}: cannot read: {}", path.string(), last_system_error());
  }
  std::string content;
  std::array<char, 65536> piece{};
  const auto stated_size = static_cast<Bytes>(status.st_size);
  if (stated_size <= limit) content.reserve(stated_size);
  while (stated_size <= limit && content.size() <= limit) {
    const ssize_t got = ::read(file.get(), piece.data(), piece.size());
    if (got == 0) return content;
    if (got > 0) content.append(piece.data(), static_cast<std::size_t>(got));
    if (got < 0 && errno != EINTR) throw Error("{}: cannot read: {}", path.string(), last_system_error());
  }
  throw Error("{}: larger than the limit of {}", path.string(), show_bytes(limit));
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  std::error_code ignored;
  // A device or pipe, such as /dev/stdout, must be written to, not replaced.
  if (std::filesystem::is_other(path, ignored)) {
    const Descriptor device(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (device && write_all(device, content)) return;
    throw Error("{}: cannot write: {}", path.string(), last_system_error());
  }
  const std::filesystem::path target =
      std::filesystem::is_symlink(path, ignored) ? std::filesystem::weakly_canonical(path) : path;
  if (target.has_parent_path()) std::filesystem::create_directories(target.parent_path(), ignored);

  const std::string temporary = fmt::format("{}.{:08x}.tmp", target.string(), std::random_device{}());
  const Descriptor file(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (struct stat old{}; file && ::stat(target.c_str(), &old) == 0) ::fchmod(file.get(), old.st_mode);
  if (!file || !write_all(file, content) || ::fsync(file.get()) != 0 ||
      ::rename(temporary.c_str(), target.c_str()) != 0) {
    const std::string cause = last_system_error();
    ::unlink(temporary.c_str());
    throw Error("{}: cannot write: {}", path.string(), cause);
  }
}

std::filesystem::path installed_path(const std::filesystem::path& relative) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / relative;
}

}  // namespace collsight
