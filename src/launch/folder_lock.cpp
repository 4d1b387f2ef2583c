#include "launch/folder_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/error.hpp"

namespace collsight::launch {

Descriptor lock_folder(const std::filesystem::path& folder, std::string_view option) {
  std::error_code error;
  create_directories(folder, error);
  if (error)
    throw Error("{}: cannot make the folder: {}; choose another with {}", folder.string(), error.message(),
                option);
  Descriptor lock(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Any other error is a file system without locks.
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw Error("{}: another collsight is running there; choose another folder with {}", folder.string(),
                option);
  return lock;
}

}  // namespace collsight::launch
