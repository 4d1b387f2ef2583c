#include "base/draft.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "base/error.hpp"
#include "base/files.hpp"

namespace collsight {

Draft::Draft(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code ignored;
  if (std::filesystem::is_other(path_, ignored)) {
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
