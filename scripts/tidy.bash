# Sourced by scripts/lint, which sets `toolkit`, `mpi_headers` and the temporary folder `generated`: runs clang-tidy.
# shellcheck shell=bash disable=SC2154

# set_flags FILE: sets the array `flags`.
set_flags() {
  if [[ $1 == *.[ch] ]]; then
    flags=(-x c -std=c99 -Iinclude -Wno-pragma-once-outside-header)
    return
  fi
  # The file's own tree comes first, as in its build: several have a gemm/ folder.
  flags=(-std=c++20 "-I${1%%/*}" -Iinclude -Isrc -Icuda -isystem "$generated"
    -Wno-pragma-once-outside-header '-DCHECKMAT_TEST_DATA="data"' '-DCHECKMAT_TEST_STORED="stored"'
    '-DCHECKMAT_CLI="checkmat"' '-DCHECKMAT_MPIEXEC="mpiexec"'
    -DCHECKMAT_WITH_MPI -DOMPI_SKIP_MPICXX -isystem "$mpi_headers")
  flags+=(-Xclang -analyzer-config -Xclang max-nodes=20000)  # a tenth of the default budget for each function
  if [[ -n $toolkit ]]; then
    flags+=(-DCHECKMAT_WITH_CUDA -isystem "$toolkit/include/cccl")
    [[ $toolkit == /usr ]] || flags+=(-isystem "$toolkit/include")
  fi
  case $1 in
    *.cu | *.cuh)
      flags+=(-x cuda "--cuda-path=$toolkit" --cuda-host-only --cuda-gpu-arch=sm_90 -Wno-unknown-cuda-version) ;;
    *) flags+=(-x c++ -fopenmp) ;;
  esac
}

# tidy FILE [TEXT [FLAG...]]: checks the file, or another text with the file's flags. It prints only if it fails.
tidy() {
  local file=$1 text=${2:-$1} checks='' excluded='include/checkmat(\.h|/c/)' flags output
  if [[ -z $toolkit && $file =~ ^(cuda|benchmarks|(src|tests)/preload/gpu)/|bad_cublas|\.cuh?$ ]]; then
    echo "lint: no CUDA toolkit, so clang-tidy skips $file"
    return
  fi
  set_flags "$file"
  # In a test, the path-sensitive analyzer spends its whole budget on the branches of assertion macros.
  [[ $file != tests/* ]] || checks='-clang-analyzer-*'
  # C has its own names, and its headers cannot follow the advice for C++.
  if [[ $file == *.[ch] ]]; then checks=-readability-identifier-naming excluded='^$'; fi
  output=$(clang-tidy-22 --quiet --config-file=.clang-tidy "--checks=$checks" "--exclude-header-filter=$excluded" \
    "$text" -- "${flags[@]}" "${@:3}" 2>&1) && return
  printf '%s\n' "$output"
  return 1
}

# match FILE...: the files as one text, so that their headers are parsed and checked once. They are
# joined and not included, since some checks see only the main file. Only a file on its own can fail.
match() {
  if (($# == 1)); then
    tidy "$1"
    return
  fi
  local text file output at status=0
  text=$(mktemp "$generated/XXXXXX.group.${1##*.}")
  # An #undef makes readability-duplicate-include start afresh.
  for file; do cat "$file" && printf '\n#undef END_OF_SOURCE\n'; done >"$text"
  output=$(tidy "$1" "$text" -iquote "${1%/*}" -Wfatal-errors) && return

  # A source that does not compile here, as when names clash, leaves the group.
  if [[ $output =~ \.group\.[a-z]+:([0-9]+):[^$'\n']*clang-diagnostic-error ]]; then
    at=$(awk -v line="${BASH_REMATCH[1]}" 'NR < line && /END_OF_SOURCE/ { ++n } END { print n + 1 }' "$text")
    match "${!at}" || status=1
    match "${@:1:at-1}" "${@:at+1}" || status=1
  else
    for file; do match "$file" || status=1; done
  fi
  return "$status"
}

# Reads calls of the functions above, one a line, and makes JOBS of them at once.
run_calls() {
  export -f set_flags tidy match
  # Huge pages spare clang most of its page faults.
  GLIBC_TUNABLES=glibc.malloc.hugetlb=1 xargs --no-run-if-empty -L 1 -P "$JOBS" bash -c '"$@"' lint
}

# tidy_each FILE...: each file on its own.
tidy_each() { printf 'tidy "%s"\n' "$@" | run_calls; }

# tidy_tree SOURCE...: the same checks in less time, for many sources. The analyzer then follows a function from its
# callers in the folder, if it has any, and not on its own.
tidy_tree() {
  local file key members
  local -A groups=()
  for file; do
    key=${file%/*}/${file##*.}
    # These would change the sources that follow. And in a group the analyzer may report a leak at another line.
    if grep -Eq '^(#define|#undef|using namespace)|NOLINT.*NewDeleteLeaks' "$file"; then key=$file; fi
    groups[$key]+=" $file"
  done
  # The long calls go first.
  for key in "${!groups[@]}"; do
    read -ra members <<<"${groups[$key]}"
    echo "${#members[@]} match ${members[*]}"
  done | sort -rn | cut -d ' ' -f 2- | run_calls
}
