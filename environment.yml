# Everything that building and running collsight takes, NCCL included, with no root. See docs/install.md.
name: collsight
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake >=3.22
  - ninja
  - gcc_linux-64 13.*
  - gxx_linux-64 13.*
  # What is built then runs with this glibc or any newer, so the plugins load in older containers too.
  - sysroot_linux-64 2.28.*
  - cli11
  - fmt <13
  - libarchive * lgpl_*
  - libsqlite
  - nlohmann_json
  - re2
  - simdjson
  - tomlplusplus
  - zlib
  - openmpi 4.1.*
  - nccl >=2.26
  - py-spy
