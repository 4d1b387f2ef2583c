// Puts what was read from each file together.
#pragma once

#include <functional>
#include <span>

#include "import/format/format.hpp"
#include "trace/evidence.hpp"

namespace collsight::imports {

struct Joining {
  std::span<ImportedFile> files;
  ImportChoices choices;
  Evidence evidence;
  Unread unread;
  std::string format;  ///< The name of the one that is being joined.

  /// Moves the parts of this type out of the files, in their order.
  template <class Part>
  std::vector<Part> take() {
    std::vector<Part> taken;
    for (ImportedFile& file : files) {
      for (std::any& part : file.parts) {
        if (part.type() == typeid(Part)) taken.push_back(std::any_cast<Part>(std::exchange(part, {})));
      }
    }
    return taken;
  }

  void note(ImportNote note) { evidence.notes.push_back(std::move(note)); }

  /// The index of the run that --run names, among `count` in the order in which they ran. Without it, the
  /// last, with a note.
  std::size_t choose_run(std::size_t count);

  /// One trace is made, from the first format that offers one.
  void offer_trace(const std::function<Trace()>& make);
};

/// The `join` of a format whose parts make a trace.
template <class Part, Trace (*kMake)(std::vector<Part>, Joining&)>
void join_trace(Joining& joining) {
  std::vector<Part> parts = joining.take<Part>();
  if (!parts.empty()) joining.offer_trace([&] { return kMake(std::move(parts), joining); });
}

/// For a trace whose ranks have hosts and whose times are the hosts' own: puts its parts in order, and aligns
/// the clocks. A rank with no host has a clock to itself, unless `one_clock`.
void finish_trace(Trace& trace, bool one_clock = false);

constexpr int kMostImportedRanks = 1 << 20;

}  // namespace collsight::imports
