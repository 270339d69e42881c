# shellcheck shell=bash
# Turns the gate's inputs into checked local files.

die() {
  echo "error: $*" >&2
  exit 2
}

is_url() { [[ $1 == *://* ]]; }

# fetch LOCATION FILE
fetch() {
  if is_url "$1"; then
    curl --fail --silent --show-error --location --retry 3 --output "$2" --url "$1"
  else
    cp -- "$1" "$2"
  fi || die "cannot read $1"
}

# binary_from LOCATION SHA256 FOLDER: prints the path of a program that is safe to run.
binary_from() {
  local location=$1 expected=$2 program=$3/mcp-census found
  if is_url "$location" && [[ -z $expected ]]; then die "a binary from a URL needs binary-sha256"; fi
  # A copy, since downloads and artifacts lose their executable bit.
  fetch "$location" "$program"
  if [[ -n $expected ]]; then
    found=$(shasum -a 256 <"$program" | cut -d ' ' -f 1)
    [[ $found == "$(tr A-F a-f <<<"$expected")" ]] || die "the binary's SHA-256 is $found, not $expected"
  fi
  chmod +x "$program"
  echo "$program"
}

# corpus_from LOCATION DIGEST FOLDER: prints the path of an input for `diff`.
corpus_from() {
  local location=$1 expected=$2 directory=$3 corpus=$1 manifests found
  if is_url "$location" && [[ -z $expected ]]; then die "a snapshot from a URL needs snapshot-digest"; fi
  if is_url "$location" || [[ $location =~ \.(tar|tgz|tar\.[a-z0-9]+)$ ]]; then
    fetch "$location" "$directory/archive"
    mkdir "$directory/unpacked"
    tar -xf "$directory/archive" -C "$directory/unpacked" || die "$location is not a tar archive"
    manifests=$(find "$directory/unpacked" -maxdepth 2 -type f -name manifest.json)
    [[ -f $manifests ]] || die "$location must hold exactly one snapshot"
    corpus=$(dirname "$manifests")
  fi
  # The binary checks the manifest against this digest, and the files against the manifest.
  if [[ -n $expected ]]; then
    [[ -f $corpus/manifest.json ]] || die "$location is not a snapshot, so snapshot-digest cannot be checked"
    found=$(jq --raw-output .digest <"$corpus/manifest.json") || die "the manifest of $location is not JSON"
    [[ $found == "$expected" ]] ||
      die "the snapshot's digest is $(printf %q "$found"), not $expected; use the digest in its manifest.json"
  fi
  echo "$corpus"
}
