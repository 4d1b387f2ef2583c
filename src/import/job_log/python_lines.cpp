// Python's tracebacks, with or without a prefix on each line, and exceptions that were pasted without theirs.
#include <fmt/core.h>

#include <algorithm>

#include "base/lookup.hpp"
#include "import/job_log/line_rules.hpp"
#include "model/own_code.hpp"

namespace collsight::imports {
namespace {

/// The innermost are kept.
constexpr std::size_t kMostFramesOfTraceback = 64;
constexpr std::size_t kMostOpenTracebacks = 4096;
/// Other processes' lines may come between two of a traceback's, but not so many for each that is open.
constexpr std::uint64_t kLongestGapInTraceback = 200;

constexpr bool is_of_name(char letter) {
  return is_letter(letter) || is_digit(letter) || letter == '_' || letter == '.';
}

/// "torch.OutOfMemoryError" from "torch.OutOfMemoryError: CUDA out of memory". Empty if `text` is not so.
std::string_view leading_name(std::string_view text) {
  const std::string_view name(text.begin(), std::ranges::find_if_not(text, is_of_name));
  const std::string_view after = text.substr(name.size());
  const bool fits = !name.empty() && (is_letter(name.front()) || name.front() == '_') && !name.ends_with('.');
  return fits && (trimmed(after).empty() || after == ":" || after.starts_with(": ")) ? name : "";
}

bool sounds_like_exception(std::string_view name) {
  return (name.ends_with("Error") && name != "Error") || name.ends_with("Exception") ||
         name == "KeyboardInterrupt";
}

/// Any name may end a traceback, but so may another process's "wandb: done" seem to.
bool may_be_exception(std::string_view name) {
  const std::string_view last = name.substr(name.rfind('.') + 1);
  const auto is_small = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  if (last.empty() || last.ends_with("Warning") || std::ranges::none_of(last, is_small)) return false;
  const auto capitals =
      std::ranges::count_if(last, [&](char each) { return is_letter(each) && !is_small(each); });
  return last.size() < name.size()
             ? capitals > 0 || last == "error" || last == "timeout" || last == "gaierror"
             : capitals > 1 && !is_small(last.front());
}

}  // namespace

PythonLines::Traceback* PythonLines::traceback_of(const FittedLine& line) {
  const auto found = tracebacks_.find({line.event.by.rank, line.event.by.tag});
  if (found == tracebacks_.end()) return nullptr;
  if (line.event.order - found->second.last_line <= kLongestGapInTraceback * tracebacks_.size())
    return &found->second;
  tracebacks_.erase(found);
  return nullptr;
}

PythonLines::Traceback& PythonLines::open(const FittedLine& line) {
  if (tracebacks_.size() == kMostOpenTracebacks) tracebacks_.erase(tracebacks_.begin());
  Traceback& traceback = tracebacks_[{line.event.by.rank, line.event.by.tag}];
  last_line_ = traceback.last_line = line.event.order;
  return traceback;
}

bool PythonLines::is_idle(std::size_t number) {
  if (number - last_line_ > kLongestGapInTraceback) tracebacks_.clear();
  return tracebacks_.empty();
}

void PythonLines::expect_ignored(const FittedLine& line) { open(line).is_ignored = true; }

void PythonLines::expect_of_thread(const FittedLine& line) { open(line).is_of_thread = true; }

void PythonLines::mark_handled(const FittedLine& line) {
  if (const auto last = last_exceptions_.extract({line.event.by.rank, line.event.by.tag}))
    draft_.part.log.errors[last.mapped()].was_handled = true;
}

void PythonLines::begin_traceback(const FittedLine& line) {
  Traceback& traceback = open(line);
  traceback.column = line.before().size();
  traceback.frames.clear();
}

/// `  File "/job/train.py", line 86, in train`.
void PythonLines::read_frame(const FittedLine& line) {
  Traceback& traceback = open(line);
  const std::string_view file = text_after(line.rest, "\"").value_or("");
  if (traceback.frames.size() == kMostFramesOfTraceback) traceback.frames.erase(traceback.frames.begin());
  traceback.frames.push_back({excerpt(word_after(file, ", in "), 100),
                              excerpt(file.substr(0, file.find('"'))),
                              number_after<int>(file, ", line ").value_or(0)});
  traceback.column = std::max<std::size_t>(line.before().size(), 2) - 2;
}

bool PythonLines::is_source(const FittedLine& line) {
  const Traceback* traceback = traceback_of(line);
  return traceback != nullptr && traceback->column < line.all.size() &&
         line.all.substr(traceback->column).starts_with("    ");
}

std::string_view PythonLines::exception_in(const FittedLine& line) {
  const Traceback* traceback = traceback_of(line);
  if (traceback != nullptr && !traceback->frames.empty() && traceback->column < line.all.size()) {
    const std::string_view text = line.all.substr(traceback->column);
    const std::string_view name = leading_name(text);
    const bool begins_word = traceback->column == 0 || !is_of_name(line.all[traceback->column - 1]);
    if (begins_word && (sounds_like_exception(name) || may_be_exception(name))) return text;
  }
  // The name of an exception looks like a launcher's prefix.
  const std::string_view head = line.all.substr(0, line.text.data() - line.all.data() + line.text.size());
  const std::size_t prefixes = head.size() - line.text.size();
  for (std::size_t at = 0; at <= prefixes; ++at) {
    if (at > 0 && is_of_name(head[at - 1])) continue;
    if (sounds_like_exception(leading_name(head.substr(at)))) return head.substr(at);
  }
  return {};
}

std::string PythonLines::end_traceback(const FittedLine& line) {
  auto ended = tracebacks_.extract({line.event.by.rank, line.event.by.tag});
  if (!ended) return {};
  std::ranges::reverse(ended.mapped().frames);
  return caller_among(ended.mapped().frames);
}

void PythonLines::read_exception(FittedLine line, std::string_view exception) {
  const Traceback* traceback = traceback_of(line);
  const auto is_finalizer = [](const StackFrame& frame) { return frame.function == "_run_finalizers"; };
  const bool is_ignored =
      traceback != nullptr && (traceback->is_ignored || std::ranges::any_of(traceback->frames, is_finalizer));
  const bool is_of_thread = traceback != nullptr && traceback->is_of_thread;
  // PyTorch puts the rank right before the traceback only of an exception that nothing caught.
  const std::string_view before = trimmed(line.all.substr(0, exception.data() - line.all.data()));
  const bool is_uncaught =
      line.event.by.rank && before.ends_with(fmt::format("[rank{}]:", *line.event.by.rank));
  // A data loader, Ray and others raise an exception of their own, and quote the first in its message.
  const std::string_view message = trimmed(text_after(exception, ":").value_or(""));
  const bool quotes_another = message.ends_with(':') || message.starts_with("Caught ");
  const ErrorWeight weight = quotes_another                                           ? ErrorWeight::vague
                             : (traceback != nullptr && !is_of_thread) || is_uncaught ? ErrorWeight::fatal
                                                                                      : ErrorWeight::doubtful;
  // A job that trains on code, or runs what a model wrote, prints the tracebacks of such snippets.
  const auto is_of_no_file = [](const StackFrame& frame) {
    return frame.file == "<string>" || frame.file == "<stdin>";
  };
  const bool is_of_a_snippet = traceback != nullptr && !traceback->frames.empty() &&
                               std::ranges::all_of(traceback->frames, is_of_no_file);
  std::string caller = end_traceback(line);
  if (is_ignored) return;
  line.event.line.text = quotation(exception);
  LoggedError* error = draft_.add_error(line, weight);
  if (error == nullptr) return;
  last_exceptions_[{line.event.by.rank, line.event.by.tag}] = error - draft_.part.log.errors.data();
  if (is_uncaught) error->output_after.reset();
  if (!is_uncaught && error->known == nullptr) draft_.see_unmarked(*error, is_of_a_snippet);
  if (error->caller.empty()) error->caller = std::move(caller);
}

}  // namespace collsight::imports
