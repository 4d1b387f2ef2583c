# Everything that building and running collsight takes, NCCL included, with no root. See docs/install.md.
name: collsight
channels:
  - conda-forge
  - nodefaults
dependencies:
  # To build. pip_backend reads these, up to the next empty line. An upper bound is the first release not yet tried.
  - cmake >=3.22,<5
  - ninja
  - gcc_linux-64 13.*
  - gxx_linux-64 13.*
  # What is built then runs with this glibc or any newer, so the plugins load in older containers too.
  - sysroot_linux-64 2.28.*
  - cli11 <3
  - fmt <13
  - libarchive 3.* lgpl_*
  # These builds rule out ICU, which would triple the size of a wheel.
  - libsqlite >=3.54,<4 *_10*
  - nlohmann_json 3.*
  - re2
  - simdjson <5
  - tomlplusplus 3.*
  - zlib
  - openmpi 4.1.*

  # To run.
  - nccl >=2.26
  - py-spy
