# Prints each type that two files define under one name, and fails if there is one. No compiler sees both, and the linker
# would silently give one the other's member functions. It reads the layout that clang-format gives.

FNR == 1 { space = outer = "" }
/^namespace [a-z]/ { space = outer = $2 }
/^namespace \{/ { space = "" }
/^}  \/\/ namespace$/ { space = outer }

space != "" && /^(struct|class|enum|union) / {
  rest = $0
  sub(/^(enum )?[a-z]+ (alignas\([^ ]*\) |\[\[[a-z]*\]\] )?/, "", rest)
  if (!match(rest, /^[A-Za-z0-9]+ /)) next
  name = space "::" substr(rest, 1, RLENGTH - 1)
  if (name in first && first[name] != FILENAME) {
    print FILENAME ":" FNR ": error: " name " is also defined in " first[name]
    failed = 1
  }
  first[name] = FILENAME
}

END { exit failed }
