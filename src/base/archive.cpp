#include "base/archive.hpp"

#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <ranges>
#include <tuple>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/unpacker.hpp"

namespace collsight {
namespace {

namespace fs = std::filesystem;

/// Temporary folders, each with the user's name for it. Only the main thread adds to it.
std::vector<std::pair<std::string, std::string>> given_names;

/// Adds what it wrote to `written`, and gives the file's size. Zeros at the end of a block stay a hole and
/// do not count, since a recording's segments are mostly zeros.
Bytes write_entry(Unpacker& entries, archive_entry* entry, const fs::path& path, const Unpacker& stream,
                  Bytes& written) {
  std::error_code failure;
  fs::create_directories(path.parent_path(), failure);
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  const auto require = [&path](bool done) {
    if (!done) throw Error("{}: cannot unpack it into TMPDIR: {}", as_given(path), last_system_error());
  };
  require(file.get() >= 0);
  auto size = static_cast<Bytes>(::archive_entry_size(entry));
  for (auto [block, at] = entries.next_block(); !block.empty(); std::tie(block, at) = entries.next_block()) {
    size = std::max(size, at + block.size());
    block = block.substr(0, block.find_last_not_of('\0') + 1);
    stream.check_size(size);
    stream.check_expansion(written += block.size());
    for (ssize_t done = 0; !block.empty(); block.remove_prefix(static_cast<std::size_t>(done)), at += done)
      require((done = ::pwrite(file.get(), block.data(), block.size(), static_cast<off_t>(at))) > 0);
  }
  const timespec changed{::archive_entry_mtime(entry), ::archive_entry_mtime_nsec(entry)};
  require(::ftruncate(file.get(), static_cast<off_t>(size)) == 0);
  ::futimens(file.get(), std::array{changed, changed}.data());
  return size;
}

void write_entries(Unpacker& entries, Unpacker& stream, const fs::path& folder, const std::string& name) {
  // In the C locale, libarchive gives no name for a zip entry that is not ASCII.
  static const locale_t kUtf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const std::shared_ptr<void> restores_locale(::uselocale(kUtf8), ::uselocale);
  Bytes total = 0;
  Bytes written = 0;
  for (std::size_t count = 1; archive_entry* entry = entries.next_entry(); ++count) {
    const char* const stored = ::archive_entry_pathname(entry);
    const fs::path inner = fs::path(stored != nullptr ? stored : "").relative_path();
    if (count > kMostFiles)
      throw Error("{}: holds more than {} entries, which is the limit", name, kMostFiles);
    if (::archive_entry_is_encrypted(entry) != 0) throw Error("{}: is encrypted; unpack it first", name);
    if (std::ranges::find(inner, fs::path("..")) != inner.end())
      throw Error("{}: its entry \"{:.200}\" leads out of the archive; unpack it first", name,
                  inner.string());
    const bool plain =
        ::archive_entry_filetype(entry) == AE_IFREG && ::archive_entry_hardlink(entry) == nullptr;
    if (plain && !inner.has_filename())
      throw Error("{}: an entry's name cannot be read; unpack it first", name);
    // The Finder packs each file's attributes beside it.
    if (!plain || inner.filename().string().starts_with("._")) continue;
    stream.check_size(total + static_cast<Bytes>(::archive_entry_size(entry)));
    total += write_entry(entries, entry, folder / inner, stream, written);
  }
  // The checksum of a compressed stream comes after the last entry.
  for (std::string rest(65536, '\0'); const std::size_t got = stream.read(rest);)
    stream.check_expansion(written += got);
  if (stream.cut_short()) throw Error("{}: is cut short; copy it again", name);
}

/// The folder that is all that `folder` holds, or else `folder`.
fs::path sole_folder_in(const fs::path& folder) {
  fs::directory_iterator entry(folder);
  if (entry == end(entry) || !entry->is_directory()) return folder;
  const fs::path first = entry->path();
  return ++entry == end(entry) ? first : folder;
}

}  // namespace

/// Goes away however the program ends: a child waits for a pipe to close, and removes it if the program has
/// not.
class OpenedPath::PrivateFolder : public TemporaryFolder {
 public:
  PrivateFolder() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: {}", last_system_error());
    const Descriptor watched(ends[0]);
    alive_ = Descriptor(ends[1]);
    child_ = ::fork();
    if (child_ != 0) return;
    // A terminal and a scheduler signal all of a job's processes.
    for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) std::signal(number, SIG_IGN);
    alive_ = Descriptor();
    std::error_code ignored;
    if (char none = 0; ::read(watched.get(), &none, 1) == 0) fs::remove_all(path(), ignored);
    ::_exit(0);
  }

  ~PrivateFolder() {
    if (child_ > 0 && ::kill(child_, SIGKILL) == 0) ::waitpid(child_, nullptr, 0);
  }

 private:
  Descriptor alive_;
  pid_t child_ = -1;
};

OpenedPath::OpenedPath(const fs::path& given) : path_(given) {
  if (std::error_code absent; given == "-" || !fs::is_regular_file(given, absent)) return;
  const std::string name = as_given(given);
  std::optional<Unpacker> stream(std::in_place, file_feed(given), name);
  const Feed bytes = [&stream](std::span<char> room) { return stream->read(room); };
  std::string beginning;
  append_piece(bytes, beginning);
  const Container container = container_of(beginning);
  if (container == Container::none) return;

  folder_ = std::make_shared<PrivateFolder>();
  path_ = folder_->path();
  given_names.emplace_back(path_, name);
  stream.emplace(file_feed(given), name);
  Unpacker entries(bytes, name, container);
  write_entries(entries, *stream, path_, name);
  given_names.emplace_back(sole_folder_in(path_), name);
  while (sole_folder_in(path_) != path_) path_ = sole_folder_in(path_);
}

std::string as_given(std::string text) {
  // An archive's top folder is listed after the folder that holds it.
  for (const auto& [folder, name] : std::views::reverse(given_names)) {
    for (std::size_t at = 0; (at = text.find(folder, at)) != std::string::npos; at += name.size())
      text.replace(at, folder.size(), name);
  }
  return text;
}

}  // namespace collsight
