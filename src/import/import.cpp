#include "import/import.hpp"

#include <algorithm>

#include "base/archive.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "import/format/format.hpp"
#include "import/format/joining.hpp"
#include "trace/segment_reader.hpp"
#include "trace/stacks_file.hpp"

namespace collsight {
namespace {

namespace fs = std::filesystem;
using imports::Format;
using imports::ImportedFile;

/// Hidden files and links to folders are passed over.
void add_folder(const fs::path& folder, std::vector<ImportedFile>& files) {
  const auto first = std::ssize(files);
  std::error_code failure;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, failure),
       end;
       !failure && entry != end; entry.increment(failure)) {
    std::error_code gone;
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(gone) && !is_segment_name(entry->path()) &&
               entry->path().extension() != kStacksSuffix) {
      files.push_back({entry->path(), true});
    }
    if (files.size() > kMostFiles)
      throw Error("{}: holds more than {} files, which is the limit", as_given(folder), kMostFiles);
  }
  if (failure) throw Error("{}: cannot read: {}", folder.string(), failure.message());
  std::ranges::sort(files.begin() + first, files.end(), {}, &ImportedFile::path);
}

/// A log on a network file system may have some NULs in it, but hardly other control characters.
bool is_binary(std::string_view beginning) {
  beginning = beginning.substr(0, 4096);
  const auto controls = std::ranges::count_if(beginning, [](unsigned char byte) {
    return byte != 0 && byte < ' ' && (byte < '\b' || byte > '\r') && byte != '\x1b';
  });
  return 25 * controls > std::ssize(beginning) ||
         2 * std::ranges::count(beginning, '\0') > std::ssize(beginning);
}

void read_log(Input& input, ImportedFile& file) {
  std::vector<std::unique_ptr<imports::LineReader>> readers;
  for (const Format* format : imports::formats()) {
    if (format->read_lines != nullptr) readers.push_back(format->read_lines(file));
  }
  for (const auto& reader : readers) reader->preview(input.beginning());
  const std::function read_line = [&readers](const imports::LogLine& line) {
    for (const auto& reader : readers) {
      if (reader->read(line)) break;
    }
  };
  imports::for_each_line(input, [&](std::string_view line, std::size_t number) {
    file.splitter.split(line, number, read_line);
  });
  for (; !readers.empty(); readers.pop_back()) readers.back()->finish();
}

void read_content(ImportedFile& file) {
  Input input(file.path);
  file.name = input.name();
  if (input.beginning().empty() && !file.in_folder) file.refusal = file.name + ": is empty";
  if (container_of(input.beginning()) != Container::none) {
    file.refusal = file.name + ": is an archive; give it as a PATH of its own, or unpack it";
    return;
  }
  for (const Format* format : imports::formats()) {
    if (file.formats.empty() && format->read_file != nullptr && format->read_file(input, file))
      file.formats.emplace(format->name);
  }
  if (file.formats.empty() && !is_binary(input.beginning())) read_log(input, file);
  file.cut_short |= input.cut_short();
}

std::vector<ImportedFile> read_files(std::span<const fs::path> paths) {
  std::vector<ImportedFile> files;
  for (const fs::path& path : paths) {
    std::error_code absent;
    if (path != "-" && fs::is_directory(path, absent)) {
      add_folder(path, files);
    } else {
      files.push_back({path});
    }
  }
  // A file that is named twice would count twice.
  std::set<fs::path> seen;
  std::erase_if(files, [&seen](const ImportedFile& file) {
    std::error_code absent;
    const fs::path real = fs::canonical(file.path, absent);
    return !seen.insert(absent ? file.path : real).second;
  });
  for_each_index(files.size(), [&files](std::size_t at) {
    ImportedFile& file = files[at];
    try {
      read_content(file);
    } catch (const Error& error) {
      file = {.in_folder = file.in_folder, .failure = error.what()};
    }
  });
  return files;
}

/// A pattern such as logs/* may well take in a stray file, so only a path with nothing else to show is
/// refused.
void refuse_if_nothing_is_known(std::span<const ImportedFile> files, const fs::path& first_path) {
  for (const ImportedFile& file : files) {
    if (!file.in_folder && !file.failure.empty()) throw Error("{}", file.failure);
  }
  if (std::ranges::any_of(files, [](const ImportedFile& file) { return !file.formats.empty(); })) return;
  for (const ImportedFile& file : files) {
    const std::string& cause = file.failure.empty() ? file.refusal : file.failure;
    if (!cause.empty()) throw Error("{}", cause);
  }
  std::vector<std::string> names;
  for (const Format* format : imports::formats()) {
    if (std::ranges::count(names, format->name) == 0) names.emplace_back(format->name);
  }
  throw Error(
      "{}: holds neither a recording nor a format that collsight reads ({}); make a recording with: "
      "collsight record -o DIR -- COMMAND",
      first_path == "-" ? "standard input" : as_given(first_path), joined(names, ", "));
}

void note_files(imports::Joining& joining) {
  ImportNote cut_short{ImportCode::files_cut_short};
  ImportNote unknown{ImportCode::files_unknown};
  imports::Unread& unread = joining.unread;
  for (const ImportedFile& file : joining.files) {
    const std::uint64_t count = unread.count + file.unread.count;
    for (const UnreadRows& rows : file.unread.first) unread.add(rows.file, rows.line, rows.cause, rows.count);
    unread.count = count;
    for (const std::string& format : file.formats) ++joining.evidence.formats[format];
    joining.evidence.files += file.formats.empty() ? 0 : 1;
    if (!file.failure.empty()) {
      unread.add(file.failure, 0, "the file was left out");
    } else if (file.formats.empty() || file.cut_short) {
      (file.formats.empty() ? unknown : cut_short).names.push_back(file.name);
    }
  }
  if (!cut_short.names.empty()) joining.note(std::move(cut_short));
  if (!unknown.names.empty()) joining.note(std::move(unknown));
}

}  // namespace

Evidence import_files(std::span<const fs::path> paths, const ImportChoices& choices) {
  std::vector<ImportedFile> files = read_files(paths);
  if (!choices.beside_recording) refuse_if_nothing_is_known(files, paths.front());
  imports::Joining joining{files, choices};
  note_files(joining);
  for (const Format* format : imports::formats()) {
    joining.format = format->name;
    format->join(joining);
  }

  Evidence& evidence = joining.evidence;
  evidence.unread = joining.unread.count;
  if (evidence.unread > 0)
    evidence.notes.insert(
        evidence.notes.begin(),
        {.code = ImportCode::unread_rows, .count = evidence.unread, .unread = joining.unread.first});
  return std::move(evidence);
}

}  // namespace collsight
