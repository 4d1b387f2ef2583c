#include "base/draft.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace collsight {

std::optional<int> descriptor_named(const std::filesystem::path& path) {
  if (path == "/dev/stdout" || path == "/dev/stderr") return path == "/dev/stdout" ? 1 : 2;
  const bool is_one = path.parent_path() == "/dev/fd" || path.parent_path() == "/proc/self/fd";
  return is_one ? to_number<int>(path.filename().string()) : std::nullopt;
}

Draft::Draft(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code ignored;
  if (const std::optional<int> descriptor = descriptor_named(path_)) {
    file_.reset(::fdopen(::fcntl(*descriptor, F_DUPFD_CLOEXEC, 0), "w"));
  } else if (std::filesystem::is_other(path_, ignored)) {
    file_.reset(std::fopen(path_.c_str(), "we"));
  } else {
    target_ = std::filesystem::is_symlink(path_, ignored) ? std::filesystem::weakly_canonical(path_) : path_;
    if (target_.has_parent_path()) std::filesystem::create_directories(target_.parent_path(), ignored);
    temporary_ = fmt::format("{}.{:08x}.tmp", target_.string(), std::random_device{}());
    file_.reset(std::fopen(temporary_.c_str(), "wxe"));
    if (struct stat old{}; file_ && ::stat(target_.c_str(), &old) == 0)
      ::fchmod(::fileno(file_.get()), old.st_mode);
  }
  if (!file_) fail();
}

Draft::~Draft() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void Draft::append(std::string_view content) {
  if (!content.empty() && std::fwrite(content.data(), content.size(), 1, file_.get()) != 1) fail();
}

void Draft::publish() {
  if (std::fflush(file_.get()) != 0) fail();
  if (temporary_.empty()) return;
  if (::fsync(::fileno(file_.get())) != 0 || ::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void Draft::fail() const { throw Error("{}: cannot write: {}", path_.string(), last_system_error()); }

}  // namespace collsight
