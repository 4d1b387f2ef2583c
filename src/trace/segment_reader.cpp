#include "trace/segment_reader.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <unordered_map>

#include "base/error.hpp"
#include "base/files.hpp"

namespace collsight {
namespace {

using format::Word;

constexpr std::size_t kLargestHeader = std::size_t{1} << 20U;
constexpr std::size_t kBlockHeaderWords = sizeof(format::BlockHeader) / sizeof(Word);
constexpr std::size_t kWholeBlockWords = format::kBlockBytes / sizeof(Word);
/// Small enough to stay in the cache between the read and the parse.
constexpr std::size_t kBlocksPerRead = 16;
/// Blocks are taken in order, so this many empty ones in a row are the start of the reserve.
constexpr std::size_t kLongestGap = 64;

std::size_t read_at(const Descriptor& file, void* bytes, std::size_t count, std::size_t at) {
  std::size_t got = 0;
  while (got < count) {
    const ssize_t more =
        ::pread(file.get(), static_cast<char*>(bytes) + got, count - got, static_cast<off_t>(at + got));
    if (more <= 0) break;
    got += static_cast<std::size_t>(more);
  }
  return got;
}

Descriptor open_segment(const std::filesystem::path& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

}  // namespace

SegmentReader::SegmentReader(std::filesystem::path path) : path_(std::move(path)) {
  const Descriptor file = open_segment(path_);
  if (!file) throw Error("{}: cannot read: {}", path_.string(), last_system_error());
  const std::size_t got = read_at(file, &header_, sizeof(header_), 0);
  if (std::memcmp(header_.magic.data(), format::kSegmentMagic.data(), std::min(got, header_.magic.size())) !=
      0) {
    throw Error("{}: not a segment of a recording", path_.string());
  }
  if (got < sizeof(header_)) throw Error("{}: cut short in its header", path_.string());
  if (header_.version > format::kVersion) {
    throw Error("{}: format version {} is newer than this collsight reads ({}); upgrade collsight",
                path_.string(), header_.version, format::kVersion);
  }
  if (header_.header_bytes > kLargestHeader || header_.fields_bytes > kLargestHeader ||
      sizeof(header_) + header_.fields_bytes > header_.header_bytes ||
      header_.block_bytes != format::kBlockBytes) {
    throw Error("{}: its header is damaged", path_.string());
  }
  const std::size_t bytes = sizeof(header_) + header_.fields_bytes;
  std::vector<Word> words(format::words_for(bytes));
  if (read_at(file, words.data(), bytes, 0) < bytes)
    throw Error("{}: cut short in its header", path_.string());
  if (format::header_checksum(words, header_.fields_bytes) != header_.checksum) {
    throw Error("{}: its header is damaged", path_.string());
  }
  process_ = format::decode_fields(
      {reinterpret_cast<const char*>(words.data()) + sizeof(header_), header_.fields_bytes});
}

bool SegmentReader::read_block(std::span<const Word> words, BlockProgress& progress,
                               std::vector<RawRecord>& records) {
  format::BlockHeader block{};
  std::memcpy(&block, words.data(), sizeof(block));
  words = words.subspan(kBlockHeaderWords);
  const std::size_t sealed = format::sealed_words(block.seal);
  // A live block's header may have been read between the store of its length and that of its seal.
  const std::size_t used = std::max<std::size_t>(block.used, sealed);
  progress.damaged = block.magic != format::kBlockMagic || used > format::kBlockWords ||
                     (block.seal != 0 && sealed <= words.size() &&
                      format::make_seal(block, words.first(sealed)) != block.seal);
  if (progress.damaged) return true;

  std::uint32_t thread = progress.words == 0 ? block.thread : progress.thread;
  std::size_t at = progress.words;
  while (at < std::min(used, words.size())) {
    const std::size_t length = format::head_words(words[at]);
    progress.damaged = length == 0 || at + length > used;
    if (progress.damaged || at + length > words.size()) break;
    const RawRecord record = format::record_at(words.subspan(at), thread, block.ticks);
    if (record.type == format::ThreadChange::kType) {
      thread = static_cast<std::uint32_t>(record.as<format::ThreadChange>().thread);
    } else {
      records.push_back(record);
    }
    at += length;
  }
  progress.words = static_cast<std::uint32_t>(at);
  progress.thread = thread;
  return used <= words.size();
}

std::uint64_t SegmentReader::block_ticks(std::size_t number) const {
  format::BlockHeader block{};
  read_at(open_segment(path_), &block, sizeof(block), header_.header_bytes + number * format::kBlockBytes);
  return block.magic == format::kBlockMagic ? block.ticks : 0;
}

void SegmentReader::read_blocks(std::span<const std::size_t> numbers, const RecordVisit& visit) const {
  const Descriptor file = open_segment(path_);
  std::vector<Word> buffer(kWholeBlockWords);
  std::vector<RawRecord> records;
  for (const std::size_t number : numbers) {
    const std::size_t words = read_at(file, buffer.data(), format::kBlockBytes,
                                      header_.header_bytes + number * format::kBlockBytes) /
                              sizeof(Word);
    if (words < kBlockHeaderWords) return;
    BlockProgress progress;
    records.clear();
    read_block(std::span(buffer).first(words), progress, records);
    visit(records);
  }
}

void SegmentReader::read_new(const RecordVisit& visit) {
  const Descriptor file = open_segment(path_);
  if (!file) return;
  read_at(file, &header_.status, sizeof(header_.status), offsetof(format::SegmentHeader, status));
  const auto size = static_cast<std::size_t>(::lseek(file.get(), 0, SEEK_END));
  cut_short_ = size < header_.header_bytes + header_.status.blocks * format::kBlockBytes;

  // A block is settled once it has been read after its thread was seen in a later one.
  std::unordered_map<std::uint32_t, std::size_t> newest_of_thread;
  for (std::size_t number = 0; number < blocks_.size(); ++number) {
    if (!blocks_[number].settled && blocks_[number].words > 0)
      newest_of_thread[blocks_[number].thread] = number;
  }
  const std::size_t known_blocks = blocks_.size();
  const std::size_t promised = format::is_open(header_.status.state) ? 0 : header_.status.blocks;

  std::vector<Word> buffer(kBlocksPerRead * kWholeBlockWords);
  std::vector<RawRecord> records;
  for (std::size_t number = 0; number < std::max(blocks_.size(), promised) + kLongestGap;) {
    if (number < known_blocks && blocks_[number].settled) {
      ++number;
      continue;
    }
    const std::size_t wanted = (number < known_blocks ? 1 : kBlocksPerRead) * format::kBlockBytes;
    const std::size_t got =
        read_at(file, buffer.data(), wanted, header_.header_bytes + number * format::kBlockBytes);
    for (auto rest = std::span<const Word>(buffer).first(got / sizeof(Word)); !rest.empty(); ++number) {
      const std::span<const Word> words = rest.first(std::min(rest.size(), kWholeBlockWords));
      rest = rest.subspan(words.size());
      // A block that is being taken has its thread and time, but no magic and no records yet.
      if (words.size() < kBlockHeaderWords || (static_cast<std::uint32_t>(words[0]) == 0 && words[2] == 0)) {
        cut_short_ |= words.size() < kBlockHeaderWords && words[0] != 0;
        continue;
      }
      if (number >= blocks_.size()) blocks_.resize(number + 1);
      records.clear();
      cut_short_ |= !read_block(words, blocks_[number], records);
      in_hand_ = number;
      const auto newest = newest_of_thread.find(blocks_[number].thread);
      blocks_[number].settled =
          !blocks_[number].damaged && newest != newest_of_thread.end() && newest->second > number;
      visit(records);
    }
    if (got < wanted) break;
  }
}

std::size_t SegmentReader::damaged_blocks() const {
  // In a finished file, an empty block among full ones has been wiped.
  const bool finished = !format::is_open(header_.status.state);
  return static_cast<std::size_t>(std::count_if(
      blocks_.begin(), blocks_.end(),
      [finished](const BlockProgress& block) { return block.damaged || (finished && block.thread == 0); }));
}

bool follows_deleted(std::span<const SegmentReader> segments, std::size_t at) {
  return at > 0 && segments[at].header().number > segments[at - 1].header().number + 1 &&
         std::ranges::any_of(
             segments, [](const SegmentReader& each) { return each.header().status.deleted_segments > 0; });
}

void FactJoiner::add(const RawRecord& piece) {
  const auto head = piece.as<format::FactPiece>();
  if (sizeof(head) + head.piece_bytes > piece.payload.size_bytes()) return;
  Pieces& pieces = facts_[{head.ticks, head.id}];
  pieces.total_bytes = head.total_bytes;
  pieces.by_offset.try_emplace(
      head.offset, reinterpret_cast<const char*>(piece.payload.data()) + sizeof(head), head.piece_bytes);
}

std::vector<StatedFact> FactJoiner::facts() const {
  std::vector<StatedFact> whole;
  for (const auto& [key, pieces] : facts_) {
    std::string bytes;
    for (const auto& [offset, piece] : pieces.by_offset) bytes += piece;
    if (bytes.size() == pieces.total_bytes)
      whole.push_back({key.second, key.first, format::decode_fields(bytes)});
  }
  return whole;
}

void FactJoiner::for_each_piece(const std::function<void(const RawRecord&)>& visit) const {
  for (const StatedFact& fact : facts()) {
    const std::string text = format::encode(fact.fields);
    const auto bytes = static_cast<std::uint32_t>(text.size());
    const format::FactPiece head{fact.id, bytes, 0, bytes, fact.ticks};
    std::vector<Word> words(format::words_for(sizeof(head) + bytes));
    std::memcpy(words.data(), &head, sizeof(head));
    text.copy(reinterpret_cast<char*>(words.data()) + sizeof(head), bytes);
    visit({format::FactPiece::kType, 1, fact.ticks, words});
  }
}

bool is_segment_name(const std::filesystem::path& path) {
  return path.extension() == format::kSegmentSuffix || path.extension() == format::kSummarySuffix;
}

std::vector<std::filesystem::path> find_segments(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::is_regular_file(path, error) && is_segment_name(path)) return {path};
  std::vector<fs::path> found;
  for (fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    std::error_code vanished;
    // macOS packs a "._" file of attributes beside each real one.
    if (is_segment_name(entry->path()) && entry->is_regular_file(vanished) &&
        !entry->path().filename().string().starts_with("._")) {
      found.push_back(entry->path());
    }
  }
  std::sort(found.begin(), found.end());
  return found;
}

}  // namespace collsight
