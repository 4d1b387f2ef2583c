#!/usr/bin/env bash
# prove.sh CLONE: installs and packs a checkout, hides it, and runs `collsight check` from each installation.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../../scripts/setup.sh"
need_packages dpkg-dev file
python3 -m pip --version >/dev/null 2>&1 || need_packages python3-pip

clone=$(realpath "$1")
place=$(mktemp -d)
trap '[[ ! -d $clone.hidden ]] || mv "$clone.hidden" "$clone"; rm -rf "$place"' EXIT
cd "$place"

fail() { say "$*" && exit 1; }
parts_of() {
  (cd "$1" && find bin lib libexec share ! -type d ! -path 'share/doc/*' ! -path 'libexec/collsight-libraries/*' \
    -printf '%p %y\n' | sort)
}
pip() { quietly python3 -m pip --disable-pip-version-check "$@"; }

quietly "$clone/scripts/install" prefix
quietly cpack --config "$clone/build/CPackConfig.cmake" -G 'TGZ;DEB' -B packages
pip wheel --no-index --no-cache-dir --wheel-dir packages --config-settings build-dir=build "$clone"
mkdir 'moved archive'
tar -xf packages/*.tar.gz -C 'moved archive' --strip-components 1
dpkg-deb --extract packages/*.deb deb
[[ $(dpkg-deb --field packages/*.deb Depends) == *simdjson* ]] || fail "The Debian package does not name its libraries."

parts_of "$clone/build" >built
mv "$clone" "$clone.hidden"
for tree in prefix 'moved archive' deb/usr; do
  parts_of "$tree" | diff built - >&2 || fail "$tree differs from the build; see the kinds in cmake/Targets.cmake."
done

python3 -m venv --without-pip 'pip env'
find 'pip env' ! -type d | sort >bare
pip --python 'pip env/bin/python3' install --no-index packages/*.whl
absent=$(parts_of 'pip env' | comm -13 - <(sed 's/ l$/ f/' built))
[[ -z $absent ]] || fail "The wheel lacks $absent"
grep -qs Kientzle 'pip env'/share/doc/collsight/licences/libarchive*/* || fail "The wheel lacks libarchive's licence."
# These libraries need this machine's C++ runtime, which a manylinux tag would deny.
[[ $(echo packages/*.whl) == *-py3-none-linux_* ]] || fail "The wheel's tag promises too much."
[[ $('pip env/bin/all_reduce_perf' --help) == *--minbytes* ]] || fail "The wheel's all_reduce_perf is not bench."

for tree in prefix 'moved archive' deb/usr 'pip env'; do
  # On a busy machine a rank can truly be late, which is status 1.
  "$tree/bin/collsight" check --backend mpi --ranks 2 -e 256 -o run >log 2>&1 || (($? == 1)) || fail "$(<log)"
  grep -q '8 series, data correct' log || fail "$tree: $(<log)"
  [[ -n $(find run/recording -name '*.socket.*') ]] || fail "$tree: the socket probe did not load."
  rm -r run
done

# The MPI worker takes the machine's Open MPI. Everything else must find its libraries in the archive or the wheel.
for tree in 'moved archive' 'pip env'; do
  for part in "$tree"/{bin/collsight,libexec/collsight-nccl-worker,lib/*.so}; do
    outside=$(ldd "$part" | grep -F '=>' | grep -vF "$place/$tree/" |
      grep -vE '^\s*lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so' || true)
    [[ -z $outside ]] || fail "$part needs what a bare machine lacks: $outside"
  done
done

pip install --no-index --target target packages/*.whl
plugin=$(target/bin/collsight record -o run -- printenv NCCL_PROFILER_PLUGIN 2>log) || fail "$(<log)"
[[ $plugin == "$place"/target/* && -f $plugin ]] || fail "After pip install --target, record loads $plugin."

pip --python 'pip env/bin/python3' uninstall --yes collsight
find 'pip env' ! -type d | sort | diff bare - >&2 || fail "pip uninstall did not leave the environment as it was."
say "The installation, the archive, the Debian package and the wheel each ran collsight check."
