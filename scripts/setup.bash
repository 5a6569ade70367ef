# Sourced by the other scripts: installs what is missing and configures a build for this machine.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
local_build=$root/build-local

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# One job a core, but no more than one for each 1.5 GiB of memory.
if [[ -z ${JOBS:-} ]]; then
  JOBS=$(awk -v cores="$(nproc)" '/^MemTotal/ { n = int($2 / 1572864); print (n < 1 ? 1 : n < cores ? n : cores) }' \
    /proc/meminfo)
fi
export JOBS

has_command() { command -v "$1" >/dev/null; }

has_header() {
  printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | "${CXX:-g++}" -x c++ -E - >/dev/null 2>&1
}

# version_at_least FOUND NEEDED
version_at_least() { printf '%s\n' "$2" "$1" | sort --version-sort --check=quiet; }

is_present() {
  case $1 in
    zlib1g-dev) has_header zlib.h ;;
    # By name: the reference BLAS would link too, but multiplies many times more slowly.
    libopenblas-dev) [[ $("${CXX:-g++}" -print-file-name=libopenblas.so 2>/dev/null) == /* ]] ;;
    libcli11-dev) has_header CLI/CLI.hpp ;;
    nlohmann-json3-dev) has_header nlohmann/json.hpp ;;
    libbenchmark-dev) has_header benchmark/benchmark.h ;;
    catch2) has_header catch2/catch.hpp || has_header catch2/catch_all.hpp ;;
    python3-venv) python3 -c 'import ensurepip' 2>/dev/null ;;
    python3-numpy) /usr/bin/python3 -c 'import numpy' 2>/dev/null ;;
    libblas-test) compgen -G '/usr/lib/*/blas/xblat3d' >/dev/null ;;
    # The reference BLAS, which the C testers need. OpenBLAS satisfies their package in its place.
    libblas3) compgen -G '/usr/lib/*/blas/libblas.so.3' >/dev/null ;;
    libopenmpi-dev) has_command mpicxx ;;  # any MPI will do
    openmpi-bin) has_command mpiexec ;;
    ninja-build) has_command ninja ;;
    g++) has_command "${CXX:-g++}" ;;
    # Clang's own omp.h, which clang-tidy reads.
    libomp-22-dev) compgen -G '/usr/lib/llvm-22/lib/clang/*/include/omp.h' >/dev/null ;;
    *) has_command "$1" ;;
  esac
}

# install_missing PACKAGE...: by their Debian names. What is there already, from any source, is left alone.
install_missing() {
  local package missing=() as_root=()
  for package in "$@"; do
    is_present "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  has_command apt-get || die "this is not Debian or Ubuntu; install the equivalents of: ${missing[*]}"
  if ((EUID != 0)); then
    has_command sudo || die "there is no sudo; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing missing packages with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || say "apt-get update failed; going on with the package lists at hand"
  if [[ -n $(apt-cache search --names-only '^libcatch2-dev$') ]]; then
    missing=("${missing[@]/#catch2/libcatch2-dev}")
  fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2 ||
    die "could not install: ${missing[*]}"
}

cmake_is_new_enough() { version_at_least "$(cmake --version | awk 'NR == 1 { print $3 }')" 3.25; }

# install_toolchain [PACKAGE...]: what the library needs, and these. Older releases, such as Ubuntu 22.04, also
# get a newer compiler and CMake.
install_toolchain() {
  install_missing g++ cmake ninja-build zlib1g-dev libopenblas-dev "$@"
  if [[ -z ${CXX:-} ]] && ! version_at_least "$(g++ -dumpfullversion)" 12; then
    install_missing g++-12
    export CXX=g++-12 CUDAHOSTCXX=${CUDAHOSTCXX:-g++-12}
  fi
  if ! cmake_is_new_enough; then
    PATH=$root/build-tools/bin:$PATH
    if ! cmake_is_new_enough; then
      install_missing python3-venv
      say "CMake is older than 3.25: installing a newer one with pip, into $root/build-tools"
      python3 -m venv "$root/build-tools"
      "$root/build-tools/bin/pip" install --quiet 'cmake>=3.25'
      hash -r
    fi
  fi
}

has_gpu() { nvidia-smi -L 2>/dev/null | grep '^GPU' >/dev/null || [[ -e /dev/nvhost-gpu ]]; }

find_nvcc() {
  local nvcc
  for nvcc in "${CUDACXX:-}" nvcc "${CUDA_PATH:-}/bin/nvcc" "${CUDA_HOME:-}/bin/nvcc" /usr/local/cuda/bin/nvcc; do
    if command -v "$nvcc"; then return; fi
  done
  return 1
}

# Prints the fewest CUDA architectures that serve this machine, which builds much faster than the default four.
# A card newer than the toolkit gets the toolkit's newest, as PTX. Prints nothing if the toolkit knows no card here.
local_architectures() {
  if [[ -n ${CUDAARCHS:-} ]]; then
    echo "$CUDAARCHS"
    return
  fi
  local cards known card
  cards=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | grep -Ex '[0-9]+') || cards=75
  known=$("$(find_nvcc)" --list-gpu-arch 2>/dev/null | sed 's/^compute_//' | sort -n) || return 0
  for card in $cards; do
    awk -v card="$card" '$1 <= card { best = $1 } END { if (best) print best }' <<<"$known"
  done | sort -nu | paste -sd ';'
}

# configure_local AUTO|ON|OFF [CMAKE_OPTION...]: configures build-local/. The first argument is CHECKMAT_CUDA.
configure_local() {
  local cuda=$1 architectures log
  shift
  architectures=$(local_architectures)
  if [[ $cuda == AUTO && -z $architectures ]] && find_nvcc >/dev/null; then
    say "$(find_nvcc) does not work, or does not support this machine's GPU: building for the CPU only"
    cuda=OFF
  fi
  log=$(cmake -S "$root" -B "$local_build" -G Ninja --no-warn-unused-cli "-DCHECKMAT_CUDA=$cuda" \
    "-DCMAKE_CUDA_ARCHITECTURES=${architectures:-75}" -DBUILD_TESTING=OFF -DCHECKMAT_BUILD_BENCHMARKS=OFF "$@" 2>&1) ||
    die "CMake failed:"$'\n'"$log"
  # The line that names the back ends, and any compiler messages that explain it.
  sed -n '/^-- checkmat:/,/^-- /{s/^-- checkmat:/==>/p;/^-- \|^==>/!p}' <<<"$log" >&2
}
