#include "base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/draft.hpp"
#include "base/error.hpp"

namespace collsight {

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
  Draft draft(path);
  draft.append(content);
  draft.publish();
}

std::filesystem::path installed_path(const std::filesystem::path& relative) {
  const std::filesystem::path prefix =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  // `pip install --target` drops a wheel's lib folder, so the wheel has a copy of it.
  const std::filesystem::path copy = prefix / "libexec/collsight-spare" / relative;
  std::error_code ignored;
  return !exists(prefix / relative, ignored) && exists(copy, ignored) ? copy : prefix / relative;
}

TemporaryFolder::TemporaryFolder() {
  std::error_code unusable;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(unusable);
  std::string name = (unusable ? "/tmp" : std::filesystem::absolute(parent)) / "collsight-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw Error("{}: cannot make: {}; set TMPDIR to a writable folder", name, last_system_error());
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace collsight
