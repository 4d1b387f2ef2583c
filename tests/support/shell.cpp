#include "support/shell.hpp"

#include <sys/wait.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/files.hpp"

namespace collsight::test {
namespace {

constexpr Bytes kLargestFile = Bytes{1} << 30U;

}  // namespace

std::filesystem::path built(const std::string& relative) {
  return std::filesystem::path(COLLSIGHT_BUILD_DIR) / relative;
}

std::filesystem::path source(const std::string& relative) {
  return std::filesystem::path(COLLSIGHT_SOURCE_DIR) / relative;
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << "\nstdout:\n"
                << outcome.out << "\nstderr:\n"
                << outcome.err;
}

Scratch::Scratch() {
  std::string name = std::filesystem::temp_directory_path() / "collsight-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw Error("{}: {}", name, last_system_error());
  path_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Outcome Scratch::run(const std::string& script) const {
  const Scratch streams;
  streams.write("script", script);
  const std::string command = fmt::format(
      "cd '{0}' && BUILD='{1}' SOURCE='{2}' PATH='{1}/bin':\"$PATH\" bash '{3}/script' "
      "</dev/null >'{3}/out' 2>'{3}/err'",
      path_.string(), COLLSIGHT_BUILD_DIR, COLLSIGHT_SOURCE_DIR, streams.path().string());
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), streams.read("out"),
          streams.read("err")};
}

void Scratch::write(const std::string& relative, const std::string& content) const {
  write_file(path_ / relative, content);
}

std::string Scratch::read(const std::string& relative) const {
  return read_file(path_ / relative, kLargestFile);
}

}  // namespace collsight::test
