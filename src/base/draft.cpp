#include "base/draft.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "base/error.hpp"

namespace collsight {

Draft::Draft(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code ignored;
  if (std::filesystem::is_other(path_, ignored)) {
    file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    target_ = std::filesystem::is_symlink(path_, ignored) ? std::filesystem::weakly_canonical(path_) : path_;
    if (target_.has_parent_path()) std::filesystem::create_directories(target_.parent_path(), ignored);
    temporary_ = fmt::format("{}.{:08x}.tmp", target_.string(), std::random_device{}());
    file_ = Descriptor(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (struct stat old{}; file_ && ::stat(target_.c_str(), &old) == 0) ::fchmod(file_.get(), old.st_mode);
  }
  if (!file_) fail();
}

Draft::~Draft() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void Draft::append(std::string_view content) {
  constexpr std::size_t kWorthACall = 65536;
  if (pending_.size() + content.size() < kWorthACall) {
    pending_ += content;
    return;
  }
  write(pending_);
  pending_.clear();
  write(content);
}

void Draft::publish() {
  write(pending_);
  pending_.clear();
  if (temporary_.empty()) return;
  if (::fsync(file_.get()) != 0 || ::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void Draft::write(std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(file_.get(), content.data(), content.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) content.remove_prefix(static_cast<std::size_t>(written));
  }
}

void Draft::fail() const { throw Error("{}: cannot write: {}", path_.string(), last_system_error()); }

}  // namespace collsight
