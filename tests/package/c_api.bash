# Sourced by tests/package/check, with its functions, in its folder: checks the C API of the install in prefix/.
# shellcheck shell=bash disable=SC2154

library=$(find "$work/prefix" -name libcheckmat.so.1)
[[ -n $library ]] || die "libcheckmat.so.1 was not installed"
readelf --dynamic "$library" >dynamic
grep -q 'SONAME.*\[libcheckmat\.so\.1\]' dynamic || die "the library has another SONAME"
if grep -E 'NEEDED.*lib(cuda|cudart)\.so' dynamic; then die "the library needs the driver or a shared CUDA runtime"; fi

for header in prefix/include/checkmat.h prefix/include/checkmat/c/*.h; do
  for language in "c -std=c99 -Wstrict-prototypes" "c++ -std=c++11"; do
    # shellcheck disable=SC2086
    quietly "${CXX:-g++}" -x $language -pedantic-errors -Wall -Wextra -Wpadded -Werror -Iprefix/include \
      -fsyntax-only - <<<"#include \"$header\""
  done
done

declared=$(sed 's|//.*||' prefix/include/checkmat/c/*.h | grep -oE '\bcheckmat_[a-z0-9_]+\(' | tr -d '(' | sort)
exported=$(nm --dynamic --defined-only "$library" | awk '{ print $3 }' | sort)
diff <(echo "$declared") <(echo "$exported") || die "the library exports (>) other names than checkmat.h declares (<)"

# Later releases only add to the record: tests/package/c_abi include >tests/package/c_abi.txt
bash "$root/tests/package/c_abi" prefix/include >abi
if grep -vxFf abi "$root/tests/package/c_abi.txt"; then die "checkmat.h has lost these released declarations"; fi
if grep -vxFf "$root/tests/package/c_abi.txt" abi; then die "these declarations are not in tests/package/c_abi.txt"; fi

# expect PATTERN: of the latest program's output.
expect() { grep -q -- "$1" log || die "no line matches '$1' in:"$'\n'"$(cat log)"; }

skip_example() {
  if $require_examples; then die "$1"; fi
  say "$1, and is skipped"
}

# build_example NAME LANGUAGE FLAGS
build_example() {
  cp -r "$root/examples/$1" "$1"
  configure "$1" "installed-$1" "-DCMAKE_PREFIX_PATH=$work/prefix" "-DCMAKE_$2_FLAGS=$3 -pedantic -Wall -Wextra -Werror"
  quietly cmake --build "installed-$1"
}

build_example c C "-std=c99 -Wconversion"
run_program installed-c/heat rod 8
run_program installed-c/heat rod 20
cat log
if $require_gpu; then expect '^device: cuda'; fi
expect '^with a bad tile: corrected, and C(0, 0) = 16$'
expect '^starting at step 8$'
expect '^the middle of the rod is at 77.7740$'  # from the sine series of the same steps
if has_command pkg-config; then
  # shellcheck disable=SC2046
  quietly "${CC:-cc}" c/main.c -o heat $(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs checkmat)
fi

if has_command "${FC:-gfortran}"; then
  build_example fortran Fortran "-std=f2018 -fcheck=bounds"
  run_program installed-fortran/poisson
  cat log
  if $require_gpu; then expect '^device: cuda'; fi
  expect '^the product agrees with matmul: clean$'
  expect '^converged in .*: clean$'
else
  skip_example "The Fortran example needs gfortran"
fi

# run_python [OPTION...]: fails if the example says that something is missing.
run_python() {
  local status=0
  env -u LD_LIBRARY_PATH "$python" -B "$root/examples/python/main.py" --library "$library" "$@" >log 2>&1 || status=$?
  cat log
  if ((status == 77)); then
    expect '^skipped: .*\(GPU\|CuPy\|NumPy\)'
    return 1
  fi
  ((status == 0)) || die "the Python example failed"
  expect '^float32: clean; with a bad tile: corrected'
  expect '^converged in .*: clean$'
}

python=${PYTHON:-python3}
if ! has_command "$python" || ! { run_python || run_python --cpu; }; then
  skip_example "The Python example needs $python with CuPy and a GPU, or with NumPy"
fi
