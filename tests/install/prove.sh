#!/usr/bin/env bash
# prove.sh CLONE: installs and packs a checkout, hides it, and runs `collsight check` from each installation.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../../scripts/setup.sh"
need_packages dpkg-dev file

clone=$(realpath "$1")
place=$(mktemp -d)
trap '[[ ! -d $clone.hidden ]] || mv "$clone.hidden" "$clone"; rm -rf "$place"' EXIT
cd "$place"

fail() { say "$*" && exit 1; }
parts_of() { (cd "$1" && find bin lib libexec share ! -type d ! -path 'share/doc/*' ! -path 'lib/collsight/*' -printf '%p %y\n' | sort); }

quietly "$clone/scripts/install" prefix
quietly cpack --config "$clone/build/CPackConfig.cmake" -G 'TGZ;DEB' -B packages
mkdir 'moved archive'
tar -xf packages/*.tar.gz -C 'moved archive' --strip-components 1
dpkg-deb --extract packages/*.deb deb
[[ $(dpkg-deb --field packages/*.deb Depends) == *simdjson* ]] || fail "The Debian package does not name its libraries."

parts_of "$clone/build" >built
mv "$clone" "$clone.hidden"
for tree in prefix 'moved archive' deb/usr; do
  parts_of "$tree" | diff built - >&2 || fail "$tree differs from the build; see the kinds in cmake/Targets.cmake."
  # On a busy machine a rank can truly be late, which is status 1.
  "$tree/bin/collsight" check --backend mpi --ranks 2 -e 256 -o run >log 2>&1 || (($? == 1)) || fail "$(<log)"
  grep -q '8 series, data correct' log || fail "$tree: $(<log)"
  [[ -n $(find run/recording -name '*.socket.*') ]] || fail "$tree: the socket probe did not load."
  rm -r run
done

# The MPI worker takes the machine's Open MPI. Everything else must find its libraries in the archive.
for part in 'moved archive'/{bin/collsight,libexec/collsight-nccl-worker,lib/*.so}; do
  outside=$(ldd "$part" | grep -F '=>' | grep -vF "$place/moved archive/" |
    grep -vE '^\s*lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so' || true)
  [[ -z $outside ]] || fail "$part needs what a bare machine lacks: $outside"
done
say "The installation, the archive and the Debian package each ran collsight check."
