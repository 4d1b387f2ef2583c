#include "output/text/search.hpp"

#include <fmt/core.h>

#include <array>

#include "base/text.hpp"

namespace collsight {

std::string search_note_text(const search::SearchNote& note) {
  switch (note.code) {
    using enum search::SearchNoteCode;
    case no_better_settings:
      return "none of the settings tried was better than those that the search began with";
    case sizes_not_reached:
      return fmt::format("only {} of {} were reached", note.count, counted(note.planned, "size"));
    case budget_spent:
      return fmt::format("the budget of {} cut the work short; a larger --budget would do more of it",
                         show_time(note.budget));
    case rules_past_largest:
      return fmt::format("some rules reach past {}, the largest size tried", show_bytes(note.count));
    case resumed:
      return fmt::format("went on from {} of an interrupted search", counted(note.count, "reading"));
    case other_nodes:
      return fmt::format(
          "the workload ran with nNodes {} and this search with {}, so its rules will not match that job",
          note.planned, note.count);
    case threads_share_gpu:
      return "the ranks shared one GPU and talked over sockets: the rules say nothing of NVLink or a network";
    case processes_share_gpu:
      return "the ranks took turns on one GPU, so the times are the driver's time slices";
  }
  return {};
}

std::string search_activity_text(search::SearchPhase phase, const search::Batch& batch) {
  constexpr std::array<std::string_view, search::kSearchPhases> kDoing{"trying settings", "racing candidates",
                                                                       "proving rules"};
  return fmt::format("{}: {} of {}", kDoing.at(static_cast<std::size_t>(phase)), name(batch.collective),
                     show_bytes(batch.size));
}

}  // namespace collsight
