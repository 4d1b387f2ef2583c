#include "launch/temporary_folder.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "base/files.hpp"

namespace collsight::launch {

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

}  // namespace collsight::launch
