# Usage: awk -f excerpt.awk BLOCK FILE...
# Succeeds if one FILE holds all lines of BLOCK, in their order. The first line of BLOCK is its place in the docs.
# Spacing and comments do not count, and the placeholders `app` and `file:///path/to/...` match any word.

function words_of(text, words) {
  sub(/(^|[ \t])[#!].*/, "", text)
  gsub(/[()]/, " & ", text)
  return split(text, words)
}

function matches(pattern, text,    expected, found, count, i) {
  count = words_of(pattern, expected)
  if (count != words_of(text, found)) return 0
  for (i = 1; i <= count; ++i) {
    if (expected[i] != found[i] && expected[i] !~ /^(app$|file:\/\/\/path\/to\/)/) return 0
  }
  return 1
}

NR == 1 { place = $0 }
NR == FNR {
  if (NR > 1 && words_of($0, unused)) wanted[++count] = $0
  next
}

FNR == 1 { held = 0 }
held < count && matches(wanted[held + 1], $0) && ++held > most { most = held }

END {
  if (most == count) exit 0
  print place ": no example has this block; the nearest lacks: " wanted[most + 1] >"/dev/stderr"
  exit 1
}
