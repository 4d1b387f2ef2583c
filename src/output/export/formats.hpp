// The files for other programs: those of `export`, a study's tables, and metrics.
#pragma once

#include "analysis/diagnose/diagnosis.hpp"
#include "base/output_file.hpp"
#include "output/export/table.hpp"
#include "workflows/jobs/job_list.hpp"
#include "workflows/lab/results.hpp"

namespace collsight {

struct ExportFormat {
  std::string_view name;
  FileKind file;
};

/// The one of that name; with no name, the one of the output's ending, or else CSV.
const ExportFormat& export_format(std::string_view name, const std::filesystem::path& output);

/// With no `output`, to stdout. Perfetto's format holds the trace, SQLite all the tables, and the others one.
void write_export(const ExportFormat& format, const TraceWindows& windows,
                  std::span<const ExportTable> tables, const std::filesystem::path& output);

/// Perfetto's own format: a process for each rank. docs/export.md lists the tracks and flows.
void write_perfetto(const TraceWindows& windows, const TextSink& sink);

void write_lab_files(const lab::Results& results);

std::string prometheus_text(const Diagnosis& diagnosis, const Trace& trace);
std::string prometheus_text(const jobs::JobList& list);

}  // namespace collsight
