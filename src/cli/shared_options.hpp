// The options that several commands have: what to read, and which ranks run where.
#pragma once

#include "cli/command.hpp"
#include "import/source.hpp"
#include "launch/placement.hpp"

namespace collsight::cli {

/// Adds the argument PATH, which may be several, and --run, which it gives.
Option declare_paths(Options& options, Source& source);

/// Adds --op and --ranks, for logs that do not say.
/// --since and --until. Gives both.
std::array<Option, 2> declare_span(Options& options, Source& source);

void declare_import_choices(Options& options, ImportChoices& choices);

/// Adds --op.
Option declare_collective(Options& options, std::optional<Collective>& target, const std::string& help);

Option declare_hang_after(Options& options, std::optional<Nanos>& hang_after);

/// What the importers assumed or left out, to stderr.
void print_notes(const Source& source);

void declare_backend(Options& options, std::optional<launch::BackendKind>& backend, const std::string& help);
/// --share-gpu and --nccl-library.
void declare_gpu_use(Options& options, launch::Wishes& wishes);
/// All those, and --ranks.
void declare_placement(Options& options, launch::Wishes& wishes, int fewest_ranks);

}  // namespace collsight::cli
