#include "output/text/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "output/json/json.hpp"
#include "output/text/wrapped.hpp"

namespace collsight {
namespace {

using compare::Change;
using compare::Comparison;
using compare::Direction;

constexpr std::size_t kMostStretchesShown = 6;

std::string compared_size(Bytes size) { return size == 0 ? "unknown size" : show_bytes(size); }
double percent_of(double ratio) { return (ratio - 1) * 100; }

std::string curve_title(const compare::ComparedCurve& curve) {
  return std::string(name(curve.collective)) + (curve.variant.empty() ? "" : " (" + curve.variant + ")");
}

std::size_t cases_in(const Comparison& comparison) {
  std::size_t count = 0;
  for (const compare::ComparedCurve& curve : comparison.curves) count += curve.changes.size();
  return count;
}

std::string_view comparison_verdict(const Comparison& comparison) {
  const bool faster = comparison.count(Direction::faster) > 0;
  if (comparison.count(Direction::slower) > 0) return faster ? "mixed" : "slower";
  if (faster) return "faster";
  return comparison.count(Direction::same) > 0 ? "same" : "unjudged";
}

std::string comparison_headline(const Comparison& comparison) {
  const std::size_t slower = comparison.count(Direction::slower);
  const std::size_t faster = comparison.count(Direction::faster);
  const std::string all = counted(cases_in(comparison), "case");
  if (slower > 0 && faster > 0)
    return fmt::format("B is slower in {} and faster in {} of {}.", slower, faster, all);
  if (slower + faster > 0)
    return fmt::format("B is {} in {} of {}.", comparison_verdict(comparison), slower + faster, all);
  if (const std::size_t same = comparison.count(Direction::same); same > 0)
    return fmt::format("Nothing changed beyond noise in {}.", counted(same, "case"));
  std::vector<double> ratios;
  for (const compare::ComparedCurve& curve : comparison.curves) {
    for (const Change& change : curve.changes) ratios.push_back(change.ratio());
  }
  return fmt::format(
      "Cannot judge noise from a single sample. As they stand, B's times differ by {:+.1f}% (median of {}).",
      percent_of(median(ratios)), all);
}

std::vector<std::string> comparison_notes(const ComparisonView& view) {
  const Comparison& comparison = view.comparison;
  std::vector<std::string> notes;
  std::vector<double> of_curves;
  std::vector<double> of_sizes;
  bool one_run_each = true;
  for (const compare::ComparedCurve& curve : comparison.curves) {
    if (curve.noise) of_curves.push_back(*curve.noise);
    for (const Change& change : curve.changes) {
      if (change.noise) of_sizes.push_back(*change.noise);
      one_run_each &= change.before.runs == 1 && change.after.runs == 1;
    }
  }
  if (!of_curves.empty()) {
    notes.push_back(fmt::format(
        "A change typically shows from {:.0f}% along a curve, and from {:.0f}% at one size.{}",
        percent_of(median(of_curves)), percent_of(median(of_sizes)),
        one_run_each ? " With one run a side, a busy machine looks like a change: repeat both to be sure."
                     : ""));
  }
  if (const std::size_t unjudged = comparison.count(Direction::unjudged); unjudged > 0) {
    notes.push_back(
        fmt::format("Noise is unknown in {} with a single sample. Repeat the run, and give a folder with the "
                    "repeats as A.",
                    counted(unjudged, "case")));
  }
  if (comparison.only_before + comparison.only_after > 0) {
    notes.push_back(fmt::format("Not compared: {} only in A, and {} only in B.",
                                counted(comparison.only_before, "case"), comparison.only_after));
  }
  notes.insert(notes.end(), view.notes.begin(), view.notes.end());
  return notes;
}

std::vector<std::string> fault_sentences(const Comparison& comparison) {
  std::vector<std::string> sentences;
  sentences.reserve(comparison.faults.size());
  for (const std::string& fault : comparison.faults) sentences.push_back(fmt::format("B {}.", fault));
  return sentences;
}

/// A median hides what happened to a few sizes.
std::string unjudged_extremes(const Comparison& comparison) {
  std::vector<compare::Stretch> all;
  for (const compare::ComparedCurve& curve : comparison.curves) {
    for (const Change& change : curve.changes) {
      if (change.outcome == Direction::unjudged) all.push_back({&curve, {&change, 1}, change.ratio()});
    }
  }
  if (all.empty()) return {};
  const auto [best, worst] = std::ranges::minmax(all, {}, &compare::Stretch::ratio);
  std::string text;
  if (worst.ratio > 1 + compare::kLeastChange)
    text += wrapped("At worst, unjudged: " + stretch_text(worst), "  ", "    ");
  if (best.ratio < 1 - compare::kLeastChange)
    text += wrapped("At best, unjudged: " + stretch_text(best), "  ", "    ");
  return text;
}

std::string change_row(const Change& change, std::optional<double> threshold) {
  std::vector<std::string> remarks;
  if (change.outcome == Direction::slower || change.outcome == Direction::faster)
    remarks.emplace_back(name(change.outcome));
  if (threshold && change.regressed(*threshold)) remarks.emplace_back("over the threshold");
  if (change.before.choice != change.after.choice && !change.before.choice.empty() &&
      !change.after.choice.empty())
    remarks.push_back(change.before.choice + " → " + change.after.choice);
  if (change.after.wrong > 0) remarks.push_back(counted(change.after.wrong, "wrong element"));
  return fmt::format("  {:>12}{:>11}{:>11}{:>+9.1f}%{:>9}{}{}\n", compared_size(change.size),
                     show_time(from_us(change.before.time_us)), show_time(from_us(change.after.time_us)),
                     percent_of(change.ratio()),
                     change.noise ? fmt::format("{:.0f}%", percent_of(*change.noise)) : "?",
                     remarks.empty() ? "" : "  ", joined(remarks, "; "));
}

std::string change_tables(const ComparisonView& view) {
  std::string text;
  for (const compare::ComparedCurve& curve : view.comparison.curves) {
    std::string rows;
    for (const Change& change : curve.changes) {
      if (view.all_sizes || change.outcome != Direction::same || change.after.wrong > 0)
        rows += change_row(change, view.threshold);
    }
    if (!rows.empty())
      text += fmt::format("\n{}\n  {:>12}{:>11}{:>11}{:>10}{:>9}\n{}", curve_title(curve), "size", "A", "B",
                          "change", "noise", rows);
  }
  return text;
}

/// A list of hosts can fill screens. JSON has it whole.
std::string setting_shown(const std::optional<std::string>& value) {
  constexpr std::size_t kLongest = 160;
  if (!value) return "(not given)";
  return value->size() > kLongest ? value->substr(0, kLongest) + "…" : *value;
}

std::string differences_text(const Comparison& comparison) {
  if (comparison.differences.empty())
    return "\nThe settings and versions that both sources give are the same.\n";
  std::string text = "\nSettings and versions, A → B\n";
  for (const compare::Difference& each : comparison.differences) {
    text +=
        wrapped(fmt::format("{}: {} → {}", each.name, setting_shown(each.before), setting_shown(each.after)),
                "  ", "    ");
  }
  return text;
}

Json result_json(const compare::SideResult& result) {
  return {{"time_us", result.time_us},
          {"runs", result.runs},
          {"samples", result.samples},
          {"choice", or_null(result.choice)}};
}

}  // namespace

std::string stretch_text(const compare::Stretch& stretch) {
  const std::string first = compared_size(stretch.changes.front().size);
  const std::string sizes =
      stretch.changes.size() == 1
          ? "at " + first
          : fmt::format("from {} to {}", first, compared_size(stretch.changes.back().size));
  const std::string amount = stretch.ratio >= 2
                                 ? fmt::format("{:.1f} × the time", stretch.ratio)
                                 : fmt::format("{:.0f}% {} time", std::abs(percent_of(stretch.ratio)),
                                               stretch.ratio > 1 ? "more" : "less");
  return fmt::format("{} {}: {}", curve_title(*stretch.curve), sizes, amount);
}

std::string comparison_text(const ComparisonView& view) {
  std::string text = wrapped(comparison_headline(view.comparison));
  for (const Direction outcome : {Direction::slower, Direction::faster}) {
    const std::vector<compare::Stretch> all = view.comparison.stretches(outcome);
    for (const compare::Stretch& stretch : std::span(all).first(std::min(all.size(), kMostStretchesShown)))
      text += wrapped(stretch_text(stretch), "  ", "    ");
    if (all.size() > kMostStretchesShown)
      text += fmt::format("  and {} smaller\n", all.size() - kMostStretchesShown);
  }
  text += unjudged_extremes(view.comparison);
  for (const std::string& fault : fault_sentences(view.comparison)) text += wrapped(fault);
  text += change_tables(view) + differences_text(view.comparison) + '\n';
  for (const std::string& note : comparison_notes(view)) text += wrapped(note);
  if (!view.threshold) return text;
  return text + fmt::format("{}: {} slower by more than {:g}%{}.\n", view.failed ? "Failed" : "Passed",
                            counted(view.comparison.regressions(*view.threshold), "case"),
                            *view.threshold * 100,
                            view.comparison.faults.empty() ? "" : "; B " + view.comparison.faults.front());
}

std::string comparison_json(const ComparisonView& view) {
  Json document = json_document("compare");
  document["verdict"] = comparison_verdict(view.comparison);
  document["failed"] = view.threshold ? Json(view.failed) : Json();
  Json& cases = document["cases"] = Json::array();
  for (const compare::ComparedCurve& curve : view.comparison.curves) {
    for (const Change& change : curve.changes) {
      cases.push_back({{"collective", name(curve.collective)},
                       {"variant", or_null(curve.variant)},
                       {"size_bytes", change.size > 0 ? Json(change.size) : Json()},
                       {"outcome", name(change.outcome)},
                       {"change_percent", percent_of(change.ratio())},
                       {"noise_percent", change.noise ? Json(percent_of(*change.noise)) : Json()},
                       {"wrong_data", change.after.wrong > 0},
                       {"a", result_json(change.before)},
                       {"b", result_json(change.after)}});
    }
  }
  Json& differences = document["differences"] = Json::array();
  for (const compare::Difference& each : view.comparison.differences)
    differences.push_back({{"name", each.name}, {"a", or_null(each.before)}, {"b", or_null(each.after)}});
  document["only_in_a"] = view.comparison.only_before;
  document["only_in_b"] = view.comparison.only_after;
  std::vector<std::string> notes = fault_sentences(view.comparison);
  document["faults"] = notes;
  for (std::string& note : comparison_notes(view)) notes.push_back(std::move(note));
  document["notes"] = notes;
  return json_line(document);
}

}  // namespace collsight
