// Runs `collsight` on a made-up machine, so that tests behave alike with and without a GPU.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/shell.hpp"

namespace collsight::test {

using testing::HasSubstr;
using testing::Not;

class Rig : public testing::Test {
 protected:
  /// The machine has no NVIDIA hardware, and $STAND_IN_GPUS stand-in GPUs: none unless the script says so.
  /// `left` lists the processes that remain of this test's runs. `await TEXT FILE` waits for the text.
  [[nodiscard]] Outcome run(const std::string& script) const {
    return scratch.run(R"sh(
      export COLLSIGHT_SYSTEM_ROOT=$PWD/root STAND_IN_GPUS=0 STAND_IN_FOLDER=$PWD TMPDIR=$PWD/tmp
      export LD_LIBRARY_PATH=$BUILD/tests/stand-ins OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
      unset NCCL_HOME COLLSIGHT_NCCL_LIBRARY CUDA_VISIBLE_DEVICES
      # The socket probe loads before a sanitizer's runtime, and Open MPI frees little of what it allocates.
      export ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0
      mkdir -p tmp
      left() { grep -las "$PWD/tmp/collsight-.*[/]task.json" /proc/[0-9]*/cmdline; }
      await() { for _ in {1..1200}; do grep -qs "$1" "$2" && return; sleep 0.05; done; exit 99; }
      pid_of() { tail -n 1 "run/ranks/$1.progress" | cut -f 4; }
      )sh" + script);
  }

  [[nodiscard]] nlohmann::json verdict() const {
    return nlohmann::json::parse(scratch.read("run/verdict.json"));
  }

  /// "hang 2" for the worst finding.
  [[nodiscard]] std::string culprit() const {
    const nlohmann::json findings = verdict().at("findings");
    if (findings.empty()) return "none";
    return findings[0].at("cause").get<std::string>() + " " + findings[0].at("rank").dump();
  }

  void add_pci_device(const std::string& address, const std::string& vendor, const std::string& kind) const {
    scratch.write("root/sys/bus/pci/devices/" + address + "/vendor", vendor + "\n");
    scratch.write("root/sys/bus/pci/devices/" + address + "/class", kind + "\n");
  }

  Scratch scratch;
};

}  // namespace collsight::test
