# Usage: awk -v out=FOLDER -f extract.awk PAGE...
# Turns the code blocks of Markdown pages into files under FOLDER/KIND/, where KIND is c, cpp, mpi, cuda, shell or
# excerpt. It fails on a block that it cannot place.
#
# A C or C++ block that defines main, a kernel or a test is a whole file. Any other becomes the body of a function,
# after the declarations in tests/docs/preambles/PAGE.inc: those at its top, and those after `// Under: HEADING`.
# A block that includes headers gets no other header of checkmat than its preamble's. The rest get all, and share a file.
# So do all CUDA fragments, since nvcc takes seconds for each file.

function fail(place, cause) {
  print place ": " cause >"/dev/stderr"
  failed = 1
}

function line_directive(line, file) { return "#line " line " \"" file "\"\n" }

# Adds a line to `includes` or to `code`, which keeps its numbering.
function take(text, line, file) {
  if (text ~ /^#include/) {
    includes = includes line_directive(line, file) text "\n"
    text = ""
  }
  code = code text "\n"
}

function take_preamble(    file, text, line, applies) {
  file = "tests/docs/preambles/" name ".inc"
  applies = 1
  while ((getline text <file) > 0) {
    if (++line == 1) code = code line_directive(1, file)
    if (text ~ /^\/\/ Under: /) applies = substr(text, 11) == heading
    take(applies ? text : "", line, file)
  }
  close(file)
}

function append(file, text) {
  printf "%s", text >>(out "/" file)
  close(out "/" file)
}

function write_source(    kind, ending, unit, own_headers, i) {
  kind = language == "c" ? "c" : block ~ /<<<|__global__/ ? "cuda" : block ~ /MPI_|mpi::/ ? "mpi" : "cpp"
  ending = kind == "c" ? ".c" : kind == "cuda" ? ".cu" : ".cpp"
  unit = kind "/" name "-" start ending
  if (block ~ /\n(int main\(|__global__ |[A-Z_]*TEST[A-Z_]*\()/) {
    append(unit, line_directive(start, page) block)
    return
  }

  includes = code = ""
  take_preamble()
  code = code "void fragment(void) {\n" line_directive(start + 1, page)
  for (i = 1; i <= count; ++i) take(lines[i], start + i, page)
  code = code "}\n"

  own_headers = block ~ /\n#include <checkmat/
  if (kind == "c") {
    append(unit, "#include <stdio.h>\n" (own_headers ? "" : "#include <checkmat.h>\n") includes code)
    return
  }
  if (!own_headers || kind == "cuda") {
    unit = kind "/shared" ending
    includes = "#include <checkmat/checkmat.hpp>\n" includes
  }
  append(unit, "#include <iostream>\n" includes "namespace cm = checkmat;\nnamespace block_" (++blocks) " {\n" code "}\n")
}

function write_block() {
  if (language ~ /^(c|cpp|cuda)$/) write_source()
  else if (language == "sh") append("shell/" name "-" start, block)
  else if (language ~ /^(cmake|python|fortran)$/) append("excerpt/" name "-" start, page ":" start block)
  else if (language !~ /^(text|console)$/) fail(page ":" start, "no check is known for the language '" language "'")
}

function end_page() {
  if (start) fail(page ":" start, "the block is not closed")
  start = 0
}

FNR == 1 {
  end_page()
  name = page = FILENAME
  gsub(/^.*\/|\.md$/, "", name)
}

start && /^ *``` *$/ {
  write_block()
  start = 0
  next
}

start {
  block = block (lines[++count] = $0) "\n"
  next
}

/^ *```/ {
  language = $0
  gsub(/^ *```| *$/, "", language)
  start = FNR
  block = "\n"
  count = 0
  next
}

/^#+ / {
  heading = $0
  sub(/^#+ /, "", heading)
}

# Formulas may be indented, and code may not.
/```|~~~|<pre/ || /^(    |\t).*(::|[;{}] *(\/\/.*)?$)/ { fail(page ":" FNR, "code must stand between lines of ```") }

END {
  end_page()
  exit failed
}
