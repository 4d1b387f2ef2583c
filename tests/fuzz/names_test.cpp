// Names from users' files stay text in every output. The report's tests look at them in a browser.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "model/measurements_file.hpp"
#include "support/segment_builder.hpp"
#include "support/shell.hpp"

namespace collsight::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::Not;

/// A formula, markup, quotes, separators, SQL, a line of its own, and commands to a terminal.
std::string hostile(const std::string& tag) {
  return "=" + tag + "()</script><img>\"',;@A|[a](b){}%n\\');--\r\n#FORGED\x1b[2J\u009b";
}

/// Rank 1 is late.
void write_hostile_recording(const std::filesystem::path& folder) {
  for (const int rank : {0, 1}) {
    format::Fields process{{"host", hostile("host") + std::to_string(rank)},
                           {"clock", "one"},
                           {"job", hostile("job")},
                           {"NCCL_" + hostile("variable"), hostile("value") + std::to_string(rank)}};
    SegmentBuilder builder(folder, rank, 2, process);
    process["probe"] = "cupti";
    SegmentBuilder kernels(folder, rank, 2, process);
    const std::uint32_t kernel = kernels.fact({}, {{"kind", "name"}, {"text", hostile("kernel")}});
    builder.fact({}, {{"kind", "level"}, {"level", "kernels"}});
    builder.fact({}, {{"kind", "warning"}, {"text", hostile("warning")}});
    builder.fact({},
                 {{"kind", "thread"}, {"thread", "101"}, {"role", "progress"}, {"name", hostile("thread")}});
    for (const std::string number : {"1", "2"}) {
      builder.fact({}, {{"kind", "comm"},
                        {"number", number},
                        {"id", number},
                        {"rank", std::to_string(rank)},
                        {"ranks", "2"},
                        {"name", hostile("comm")},
                        {"gpu", hostile("gpu")}});
    }
    for (int step = 1; step <= 60; ++step) {
      const Nanos start = step * 20ms + rank * 9ms;
      const std::uint32_t op = builder.enqueue(start, all_reduce(1 + step % 2));
      builder.start(start, op);
      builder.end(step * 20ms + 10ms, op);
      builder.add(start, format::ThreadSampleRecord{.thread = SegmentBuilder::kProxy});
      kernels.add(start, format::GpuActivityRecord{.start_ns = kernels.monotonic_ns(step * 20ms - 9ms),
                                                   .end_ns = kernels.monotonic_ns(start),
                                                   .name = kernel});
    }
    builder.finish(2s, format::WriterState::exited);
    kernels.finish(2s, format::WriterState::exited);
  }
}

void write_hostile_imports(const Scratch& scratch) {
  for (const int rank : {0, 1}) {
    json events;
    for (int step = 1; step <= 40; ++step) {
      events.push_back({{"cat", "kernel"},
                        {"name", "ncclKernel_AllReduce" + hostile("kernel")},
                        {"ts", 20'000 * step + 9000 * rank},
                        {"dur", 10'000 - 9000 * rank},
                        {"args",
                         {{"Collective name", "allreduce"},
                          {"Seq", step},
                          {"Group size", 2},
                          {"dtype", hostile("type")},
                          {"Process Group Name", hostile("comm")},
                          {"Process Group Description", hostile("about")}}}});
    }
    scratch.write(fmt::format("profiles/{}.json", rank),
                  json{{"distributedInfo", {{"rank", rank}, {"world_size", 2}}},
                       {"host_name", hostile("host")},
                       {"traceEvents", events}}
                      .dump());
    const json entry{{"process_group", {hostile("comm"), hostile("about")}},
                     {"seq_id", 1 + rank},
                     {"profiling_name", hostile("op")},
                     {"time_created_ns", 5},
                     {"state", rank == 0 ? "completed" : "started"},
                     {"frames", {{{"filename", hostile("file") + ".py"}, {"name", hostile("caller")}}}}};
    scratch.write(fmt::format("dumps/trace_{}", rank), json{{"entries", {entry}}}.dump());
  }
  for (const std::string side : {"a", "b"}) {
    Series series{.size = 4096,
                  .ranks = 2,
                  .wrong = 3,
                  .times_us = {5, 6, 7},
                  .wrong_results = {{.rank = 1, .elements = 3}}};
    write_measurements(scratch / side,
                       {{{"hosts", hostile("host") + side}, {"NCCL_" + hostile("variable"), side}},
                        {series},
                        {2, RankLocation{.host = hostile("host") + side, .gpu = hostile("gpu")}}});
  }
}

/// It shows the name, and neither that nor anything else steers the terminal or begins a line.
MATCHER_P(ShowsPlainly, tag, "") {
  const std::vector<std::string_view> lines = split(arg, '\n');
  return arg.find(fmt::format("={}()", tag)) != std::string::npos &&
         std::ranges::all_of(lines, [](std::string_view line) {
           return printable(line) == line && !trimmed(line).starts_with("#FORGED");
         });
}

class Names : public testing::Test {
 protected:
  void SetUp() override {
    write_hostile_recording(scratch / "run");
    write_hostile_imports(scratch);
  }

  [[nodiscard]] std::string out(const std::string& arguments) const {
    const Outcome outcome = scratch.run("collsight " + arguments);
    EXPECT_LE(outcome.status, 1) << arguments << ": " << outcome;
    return outcome.out;
  }

  Scratch scratch;
};

TEST_F(Names, TheTerminalIsNotSteered) {
  for (const auto& [arguments, tag] :
       std::vector<std::pair<std::string, std::string>>{{"why run", "host"},
                                                        {"why run", "comm"},
                                                        {"why run", "warning"},
                                                        {"explain run", "host"},
                                                        {"why profiles", "host"},
                                                        {"explain profiles", "host"},
                                                        {"why dumps", "comm"},
                                                        {"compare a b", "host"},
                                                        {"export run -o out.csv", "warning"},
                                                        {"export profiles -o out.csv", "type"}}) {
    EXPECT_THAT(out(arguments + " 2>&1"), ShowsPlainly(tag)) << arguments;
  }
  scratch.write("names/=file()\x1b[2J", "");
  EXPECT_THAT(scratch.run("collsight why names/*").err, ShowsPlainly("file"));
}

TEST_F(Names, JsonHoldsThemExactly) {
  for (const auto& [arguments, name] : std::vector<std::pair<std::string, std::string>>{
           {"why run --json", hostile("host") + "1"},
           {"why run --json", hostile("comm")},
           {"explain run --json", hostile("host") + "1"},
           {"compare a b --json", hostile("host") + "b"},
           {"export run --format json", hostile("host") + "0"},
           {"export run --format json --data gpu", hostile("kernel")},
           {"export a --format json", hostile("host") + "a"}}) {
    const json values = json::parse(out(arguments)).flatten();
    EXPECT_NE(std::find(values.begin(), values.end(), json(name)), values.end()) << arguments;
  }
}

TEST_F(Names, NoCellOfATableIsAFormulaOrBreaksItsRow) {
  for (const auto& [arguments, tag] :
       std::vector<std::pair<std::string, std::string>>{{"run", "host"},
                                                        {"run --data ranks", "gpu"},
                                                        {"run --data settings", "value"},
                                                        {"run --data gpu", "kernel"},
                                                        {"run --data threads", "thread"},
                                                        {"profiles", "host"}}) {
    const std::string csv = out("export " + arguments);
    EXPECT_THAT(csv, ShowsPlainly(tag)) << arguments;
    EXPECT_THAT(csv, Not(testing::ContainsRegex("[,;\n]\"?[=@]"))) << arguments;
    scratch.write("out.csv", csv);
    // It warns of a row with too many or too few cells.
    const Outcome read =
        scratch.run("sqlite3 :memory: '.import --csv out.csv t' 'select count(*) from t' 2>&1");
    EXPECT_EQ(read.out, fmt::format("{}\n", std::ranges::count(csv, '\n') - 1)) << arguments;
  }
}

TEST_F(Names, SqliteAndPerfettoHoldThemAsValues) {
  ASSERT_EQ(out("export run -o out.db"), "");
  EXPECT_EQ(scratch.run("sqlite3 out.db 'select host from ranks limit 1' 'select name from gpu limit 1'").out,
            printable(hostile("host")) + "0\n" + printable(hostile("kernel")) + '\n');
  // In Protocol Buffers a text follows its length, and has no escapes.
  const std::string name = printable(hostile("kernel"));
  EXPECT_THAT(out("export run --format perfetto"), testing::HasSubstr(static_cast<char>(name.size()) + name));
}

TEST_F(Names, NoPageGainsAnElement) {
  for (const char* input : {"run", "profiles", "dumps", "a"}) {
    const std::string page = out(fmt::format("report {} -o -", input));
    EXPECT_TRUE(page.find("&lt;img&gt;") != page.npos || page.find("\\u003cimg>") != page.npos) << input;
    EXPECT_EQ(page.find("<img"), page.npos) << input;
  }
}

TEST_F(Names, MetricsAndListsOfHostsKeepTheirForm) {
  EXPECT_EQ(out("why run --suspect-hosts --prometheus metrics"), "");
  EXPECT_THAT(scratch.read("metrics"), ShowsPlainly("job"));
  EXPECT_EQ(
      scratch
          .run(
              R"re(grep -Ev '^# (HELP|TYPE) |^collsight_\w+\{(\w+="([^"\\]|\\["\\])*",?)+\} [-+.e0-9]+$' metrics)re")
          .out,
      "");
}

TEST_F(Names, AStudysFilesKeepTheirForm) {
  const std::string name = json(hostile("title")).dump();
  scratch.write("a.toml", name + " = 1");
  EXPECT_THAT(scratch.run("collsight lab a.toml").err, ShowsPlainly("title"));
  scratch.write(
      "a.toml",
      fmt::format("command = ['true']\nreplicates = 1\ntitle = {0}\nabout = {0}\n[factors]\nX = [{0}]\n",
                  name));
  EXPECT_THAT(out("lab a.toml --run-id 1 2>&1"), ShowsPlainly("title"));
  const std::string summary = scratch.read("logs/a/1/summary.md");
  EXPECT_THAT(summary, ShowsPlainly("title"));
  EXPECT_THAT(summary, Not(testing::ContainsRegex(R"([^\](<|\[|\|\\\[a))")));
  const std::string tables = scratch.run("cat logs/a/1/*.csv").out;
  EXPECT_THAT(tables, ShowsPlainly("title"));
  EXPECT_THAT(tables, Not(testing::ContainsRegex("[,;\n]\"?[=@]")));
  EXPECT_THAT(scratch.read("logs/a/1/report.html"), Not(testing::HasSubstr("<img")));
}

}  // namespace
}  // namespace collsight::test
