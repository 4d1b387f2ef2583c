// The sampler, on this machine's threads and on made-up /proc and /sys trees.
#include <sched.h>
#include <unistd.h>

#include <map>
#include <thread>

#include "probes/nccl/interface.hpp"
#include "probes/nccl/replayed.hpp"
#include "probes/nccl/sampler/readings.hpp"

namespace collsight::test {
namespace {

using format::Fields;
using format::kAbsent;

std::string with_fake_gpu() {
  return fmt::format("1 load {}\n1 load {}\n", built("tests/fake-gpu/libcuda.so.1").string(),
                     built("tests/fake-gpu/libnvidia-ml.so.1").string());
}

/// For each role, the communicators that its threads were said to work for.
std::map<std::string, Texts> comms_by_role(const Written& written) {
  std::map<std::string, Fields> newest;
  for (Fields fact : written.facts_of("thread")) newest[fact["thread"]] = fact;
  std::map<std::string, Texts> comms;
  for (auto& [thread, fact] : newest) comms[fact["role"]].push_back(fact["comm"]);
  return comms;
}

TEST_F(Replayed, UnnamedProgressThreadsAreKnownByTheirCallbacksAtEveryLevel) {
  for (const std::string& level : {kAtOps, kAtSteps}) {
    const Written written =
        replay(level, {kInit + "1 init 2 172 2 2 0\n" + all_reduce(1, 0) +
                       "2 start 2 1 control 0\n2 state 1 15 0\n3 start 1 2 control 0\n1 shell sleep 0.3\n"});
    auto comms = comms_by_role(written);
    EXPECT_THAT(comms["progress"], testing::UnorderedElementsAre("1", "2"));
    EXPECT_THAT(comms["caller"], ElementsAre("1"));
    const auto sampled =
        each_of<format::ThreadSampleRecord>(written, [](auto sample) { return sample.thread; });
    for (Fields thread : written.facts_of("thread"))
      EXPECT_THAT(sampled, Contains(std::stoi(thread["thread"])));
    for (const RawRecord& record : written.records) {
      if (record.type != format::MarkRecord::kType ||
          record.payload.at(0) >> 32U != static_cast<unsigned>(format::MarkKind::proxy_sleeping))
        continue;
      EXPECT_THAT(written.facts_of("thread"),
                  Contains(IsSupersetOf(Fields{{"thread", std::to_string(record.thread)}, {"comm", "2"}})));
    }
  }
}

TEST_F(Replayed, ProxyEventsStopOnceTheProgressThreadIsKnown) {
  replay(kAtOps,
         {kInit + fmt::format("1 mask\n2 start 1 1 control 0\n1 await {} 0\n", int{nccl::kProxyControl})});
  EXPECT_NE(std::stoi(outcome.out) & nccl::kProxyControl, 0);
}

TEST_F(Replayed, NamedThreadsBelongToTheRankOfTheirDevice) {
  const Written written = replay(
      "", {with_fake_gpu() + "2 name NCCL Service  1\n3 name NCCL SockS0 0 0\n4 name NCCL RAS\n" + kInit +
           "1 setenv FAKE_DEVICE=1\n1 init 2 171 2 2 1\n5 start 1 1 control 0\n1 shell sleep 0.3\n"});
  EXPECT_THAT(values_of(written, "comm", "slot"), ElementsAre("0", "1"));
  EXPECT_EQ(comms_by_role(written), (std::map<std::string, Texts>{
                                        {"progress", {"1"}}, {"service", {"2"}}, {"socket_helper", {"1"}}}));
  EXPECT_THAT(values_of(written, "net", "transport"), ElementsAre("socket"));
}

TEST_F(Replayed, SocketHelperThatStartsAfterItsProgressThreadIsSoonFound) {
  const Written written =
      replay(kAtSteps,
             {kInit + "2 start 1 1 control 0\n1 shell sleep 0.1\n3 name NCCL SockR0 0 0\n1 shell sleep 1\n"});
  EXPECT_THAT(comms_by_role(written)["socket_helper"], ElementsAre("1"));
}

TEST_F(Replayed, GpuIsDescribedOnlyIfTheJobHasLoadedItsLibraries) {
  const Written written = replay("", {with_fake_gpu() + kInit});
  EXPECT_THAT(values_of(written, "comm", "gpu"), ElementsAre("GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf"));
  EXPECT_THAT(values_of(written, "gpu", "pci"), ElementsAre("0000:10:00.0"));
  EXPECT_THAT(values_of(written, "gpu", "name"), ElementsAre("Fake GPU"));
  EXPECT_THAT(values_of(written, "gpu", "throttle"), ElementsAre("power_cap,hw_thermal"));

  const Written without = replay("LD_LIBRARY_PATH=$BUILD/tests/fake-gpu", {kInit});
  EXPECT_FALSE(without.facts_of("comm").at(0).contains("device"));
  EXPECT_THAT(without.facts_of("gpu"), IsEmpty());
}

TEST_F(Replayed, BulkWritesAreRecordedAndALogsAreNot) {
  if (sampler::read_bytes_written("").value_or(0) == 0) GTEST_SKIP() << "this kernel does not count writes";
  // A process is credited with what its children wrote, once it has waited for them.
  const Written written = replay("", {kInit + "1 shell sleep 0.5\n1 shell head -c 100K /dev/zero >log\n"
                                              "1 shell sleep 1\n1 shell head -c 32M /dev/zero >checkpoint\n"
                                              "1 shell sleep 1\n"});
  EXPECT_THAT(each_of<format::BulkWriteRecord>(written, [](auto write) { return write.bytes >> 20U; }),
              ElementsAre(32));
}

TEST(ThreadReading, SharingACpuShowsAsRunQueueDelay) {
  if (!std::filesystem::exists("/proc/self/schedstat")) GTEST_SKIP() << "this kernel has no schedstat";
  const int cpu = ::sched_getcpu();
  const auto pin = [cpu] {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    ::sched_setaffinity(0, sizeof(only), &only);
  };
  const std::jthread rival([&](const std::stop_token& stop) {
    for (pin(); !stop.stop_requested();) continue;
  });
  constexpr std::uint64_t kRunNs = 100'000'000;
  sampler::ThreadReading reading;
  std::jthread([&] {
    for (pin(); reading.sample.run_ns < kRunNs;)
      reading = sampler::read_thread("", static_cast<std::uint32_t>(::gettid())).value();
  }).join();
  EXPECT_GT(reading.sample.run_queue_ns, kRunNs / 4);
  EXPECT_NE(reading.sample.run_queue_ns, kAbsent);
  EXPECT_GT(reading.sample.involuntary_switches, 0U);
  EXPECT_EQ(reading.sample.cpu, cpu);
  EXPECT_EQ(reading.allowed_cpus, std::to_string(cpu));
}

class MadeUpMachine : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"NCCL_NET", "NCCL_NET_PLUGIN", "NCCL_IB_DISABLE"}) ::unsetenv(name);
  }

  Scratch files;
  std::string root = files.path();
};

TEST_F(MadeUpMachine, ThreadFiguresThatTheKernelLacksAreAbsent) {
  files.write("proc/self/task/7/stat",
              "7 (a) b) S 1 1 1 0 0 0 0 0 0 0 30 20 0 0 20 0 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 17 0 0\n");
  files.write("proc/self/task/7/status", "voluntary_ctxt_switches:\t0\nnonvoluntary_ctxt_switches:\t0\n");
  const sampler::ThreadReading reading = sampler::read_thread(root, 7).value();
  EXPECT_EQ(reading.name, "a) b");
  EXPECT_EQ(reading.sample.run_ns, 500'000'000U);
  EXPECT_EQ(reading.sample.run_queue_ns, kAbsent);
  EXPECT_EQ(reading.sample.involuntary_switches, kAbsent);
  EXPECT_EQ(reading.sample.cpu, -1);
  files.write("proc/self/task/7/schedstat", "0 0 0\n");
  EXPECT_EQ(sampler::read_thread(root, 7).value().sample.run_queue_ns, kAbsent);
  EXPECT_FALSE(sampler::read_thread(root, 8));
}

TEST_F(MadeUpMachine, ThrottlingComesFromTheGroupThatHasTheLimit) {
  EXPECT_THAT(sampler::read_cgroup(root), IsEmpty());
  files.write("proc/self/cgroup", "0::/job/step\n");
  files.write("sys/fs/cgroup/job/step/cpu.stat", "nr_periods 0\nnr_throttled 0\nthrottled_usec 0\n");
  files.write("sys/fs/cgroup/job/cpu.stat", "nr_periods 90\nnr_throttled 12\nthrottled_usec 3400\n");
  EXPECT_EQ(sampler::read_cgroup(root),
            (Fields{{"kind", "cgroup"}, {"throttled_periods", "12"}, {"throttled_us", "3400"}}));
}

TEST_F(MadeUpMachine, FirstCgroupVersionCountsInNanoseconds) {
  files.write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1\n");
  files.write("sys/fs/cgroup/cpu/cpu.stat", "nr_periods 5\nnr_throttled 2\nthrottled_time 7000000\n");
  EXPECT_EQ(sampler::read_cgroup(root)["throttled_us"], "7000");
}

TEST_F(MadeUpMachine, PortsHaveTheirStateAndOnlyTheCountersThatExist) {
  EXPECT_THAT(sampler::read_ib_ports(root), IsEmpty());
  const std::string port = "sys/class/infiniband/mlx5_0/ports/1/";
  files.write(port + "state", "4: ACTIVE\n");
  files.write(port + "link_layer", "InfiniBand\n");
  files.write(port + "rate", "400 Gb/sec (4X NDR)\n");
  files.write(port + "counters/symbol_error", "17\n");
  files.write(port + "counters/link_downed", "N/A (no PMA)\n");
  files.write(port + "counters/port_xmit_data", "99\n");
  files.write(port + "hw_counters/packet_seq_err", "0\n");
  files.write("sys/class/infiniband/mlx5_1/ports/2/state", "1: DOWN\n");
  EXPECT_THAT(
      sampler::read_ib_ports(root),
      ElementsAre(Fields{{"kind", "ib_port"},
                         {"device", "mlx5_0"},
                         {"port", "1"},
                         {"state", "active"},
                         {"link_layer", "InfiniBand"},
                         {"rate", "400 Gb/sec (4X NDR)"},
                         {"symbol_error", "17"},
                         {"packet_seq_err", "0"}},
                  Fields{{"kind", "ib_port"}, {"device", "mlx5_1"}, {"port", "2"}, {"state", "down"}}));
}

TEST_F(MadeUpMachine, TransportIsNamedOnlyWhenItsTracesAreClear) {
  const auto transport = [&](const std::vector<sampler::NamedThread>& threads) {
    return sampler::read_transport(root, threads)["transport"];
  };
  EXPECT_EQ(transport({}), "socket");
  std::filesystem::create_directories(files / "proc/self/fd");
  std::filesystem::create_symlink("/dev/infiniband/uverbs0", files / "proc/self/fd/9");
  EXPECT_EQ(transport({}), "");
  EXPECT_EQ(transport({{1, "NCCL Service  0"}}), "socket");
  EXPECT_EQ(transport({{1, "NCCL Service  0"}, {2, "NCCL IbAsync  0"}}), "ib");
  files.write("proc/self/maps", "7f00-7f01 r-xp 0 0:1 2 /opt/efa/lib/libnccl-net.so\n");
  EXPECT_EQ(transport({{1, "NCCL Service  0"}}), "");
}

TEST_F(MadeUpMachine, NetPluginThatOpenedNoRdmaDeviceHasFailed) {
  files.write("proc/self/maps",
              "7f00-7f01 r-xp 0 0:1 2 /opt/efa/lib/libnccl-net.so\n7f02-7f03 rw-p 0 0:0 0\n");
  EXPECT_EQ(sampler::read_transport(root, {})["transport"], "") << "its network need not be RDMA";
  files.write("sys/class/infiniband/rdmap79s0/ports/1/link_layer", "Unknown\n");
  EXPECT_EQ(sampler::read_transport(root, {}),
            (Fields{{"kind", "net"}, {"transport", "socket"}, {"plugin", "libnccl-net.so"}}));
  std::filesystem::create_directories(files / "proc/self/fd");
  std::filesystem::create_symlink("/dev/infiniband/uverbs0", files / "proc/self/fd/9");
  EXPECT_EQ(sampler::read_transport(root, {})["transport"], "");
  files.write("proc/self/maps", "");
  EXPECT_EQ(sampler::read_transport(root, {})["transport"], "socket") << "EFA needs a plugin";
}

TEST_F(MadeUpMachine, PortsSayWhetherTheyAreOpenAndWhetherEfaHasSent) {
  const std::string efa = "sys/class/infiniband/efa_0/ports/1/";
  files.write(efa + "link_layer", "Unknown\n");
  files.write(efa + "hw_counters/tx_bytes", "500\n");
  files.write("sys/class/infiniband/mlx5_0/ports/1/link_layer", "Ethernet\n");
  files.write("sys/class/infiniband/mlx5_0/hca_type", "MT4129\n");
  files.write("sys/class/infiniband_verbs/uverbs3/ibdev", "efa_0\n");
  std::filesystem::create_directories(files / "proc/self/fd");
  std::filesystem::create_symlink("/dev/infiniband/uverbs3", files / "proc/self/fd/9");
  sampler::PortWatch watch(root);
  EXPECT_THAT(watch.read(), ElementsAre(IsSupersetOf(Fields{{"open", "yes"}, {"sent", "no"}}),
                                        IsSupersetOf(Fields{{"open", "no"}, {"model", "MT4129"}})));
  files.write(efa + "hw_counters/tx_bytes", "900\n");
  EXPECT_EQ(watch.read().front()["sent"], "yes");
}

}  // namespace
}  // namespace collsight::test
