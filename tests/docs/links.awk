# Usage: awk -f links.awk PAGE...
# Fails on a relative link to a file or a heading that does not exist.

# The anchor that GitHub gives a heading, less any letters beyond ASCII.
function anchor(text) {
  text = tolower(text)
  gsub(/[^a-z0-9 _-]/, "", text)
  gsub(/ /, "-", text)
  return text
}

function resolved(path,    folder) {
  if (path == "") return FILENAME
  folder = FILENAME
  sub(/[^\/]*$/, "", folder)
  path = folder path
  sub(/^[^\/]+\/\.\.\//, "", path)
  return path
}

/^ *```/ { fenced = !fenced }
fenced { next }

/^#+ / { headings[FILENAME "#" anchor(substr($0, index($0, " ") + 1))] }

{
  for (rest = $0; match(rest, /\]\([^)' ]+\)/); rest = substr(rest, RSTART + RLENGTH)) {
    link = substr(rest, RSTART + 2, RLENGTH - 3)
    if (link ~ /^[a-z]+:/) continue
    split(link, parts, "#")
    places[++count] = FILENAME ":" FNR ": " link
    files[count] = resolved(parts[1])
    anchors[count] = anchor(parts[2])
  }
}

END {
  for (i = 1; i <= count; ++i) {
    if (anchors[i] != "" ? (files[i] "#" anchors[i]) in headings : system("test -e '" files[i] "'") == 0) continue
    print places[i] " leads nowhere" >"/dev/stderr"
    failed = 1
  }
  exit failed
}
