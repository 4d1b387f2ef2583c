#include "base/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/draft.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

namespace fs = std::filesystem;

/// A page names its maker only below its text.
constexpr std::uintmax_t kLongestBeginning = std::uintmax_t{16} << 20U;

/// Any other ending, such as .txt, .out or .node3, promises no format.
constexpr std::string_view kFormatEndings =
    ".7z .arrow .avro .bz2 .csv .db .doc .docx .duckdb .feather .gif .gz .h5 .hdf5 .htm .html .ipynb .jpeg "
    ".jpg .json .jsonl .lz4 .mat .md .ndjson .npy .npz .nsys-rep .ods .orc .parquet .pdf .perfetto-trace "
    ".pftrace .pickle .pkl .png .pptx .prom .sql .sqlite .sqlite3 .svg .tar .tgz .toml .tsv .xls .xlsx .xml "
    ".xz .yaml .yml .zip .zst";

bool is_among(std::string_view ending, std::string_view endings) {
  return !ending.empty() && std::ranges::count(split(endings, ' '), ending) > 0;
}

}  // namespace

bool is_of_kind(const fs::path& file, const FileKind& kind) {
  std::error_code no_file;
  const std::uintmax_t size = fs::file_size(file, no_file);
  if (no_file) return false;
  std::string beginning(std::min(size, kLongestBeginning), '\0');
  std::ifstream(file, std::ios::binary).read(beginning.data(), std::ssize(beginning));
  return beginning.starts_with(kind.begins) && beginning.find(kind.holds) != std::string::npos &&
         (kind.passes == nullptr || kind.passes(beginning));
}

void require_ending(const fs::path& output, std::string_view endings) {
  const std::string ending = lowered(output.extension().string());
  if (is_among(ending, kFormatEndings) && !is_among(ending, endings)) {
    throw Error("{}: {} names a format that would not be written; end the name in {}", output.string(),
                ending, split(endings, ' ').front());
  }
}

void require_writable(const fs::path& output) {
  for (fs::path nearest = fs::absolute(output); ::access(nearest.c_str(), W_OK) != 0;
       nearest = nearest.parent_path()) {
    if (errno != ENOENT) throw Error("{}: cannot write: {}", output.string(), last_system_error());
  }
  if (fs::is_directory(output)) throw Error("{}: cannot write: it is a folder", output.string());
}

void require_replaceable(const fs::path& output, const FileKind& kind) {
  if (descriptor_named(output)) return;
  require_ending(output, kind.endings);
  require_writable(output);
  std::error_code gone;
  // Another rank of the job may write or remove the file meanwhile.
  if (fs::file_size(output, gone) > 0 && !gone && !is_of_kind(output, kind) && fs::exists(output, gone)) {
    throw Error(
        "{}: does not hold {} from collsight, and would be replaced; remove it, or choose another name",
        output.string(), kind.name);
  }
}

void require_not_input(std::span<const fs::path> outputs, const fs::path& input) {
  std::error_code absent;
  const auto require_other = [&](const fs::path& file) {
    for (const fs::path& output : outputs) {
      if (fs::equivalent(output, file, absent))
        throw Error("{}: is the input, and would be replaced; give --output another name", output.string());
    }
  };
  require_other(input == "-" ? "/dev/stdin" : input);
  for (const fs::path& file :
       fs::recursive_directory_iterator(input, fs::directory_options::skip_permission_denied, absent))
    require_other(file);
}

fs::path unused_name(const fs::path& wanted) {
  fs::path name = wanted;
  std::error_code absent;
  for (int number = 0; fs::exists(name, absent); ++number)
    name = fmt::format("{}.{}", wanted.string(), number);
  return name;
}

void make_folder(const fs::path& folder, std::string_view option) {
  std::error_code error;
  create_directories(folder, error);
  if (error)
    throw Error("{}: cannot make the folder: {}; choose another with {}", folder.string(), error.message(),
                option);
}

Descriptor lock_folder(const fs::path& folder, std::string_view option) {
  make_folder(folder, option);
  Descriptor lock(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Any other error is a file system without locks.
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw Error("{}: another collsight is running there; choose another folder with {}", folder.string(),
                option);
  return lock;
}

}  // namespace collsight
