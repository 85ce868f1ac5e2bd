#!/usr/bin/env bash
# Unpacks the .deb and the tarball in a temporary folder, and has each work the example backlog that
# it carries, with a scripted agent. Usage: check-package.sh FOLDER_OF_PACKAGES
set -euo pipefail

checkout=$(realpath "$(dirname "$0")/..")
packages=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "check-package: $*" >&2
  exit 1
}

try_prefix() {
  local prefix=$scratch/$1 file
  [[ $("$prefix/bin/platy" --version) == "platy $version" ]] || fail "$1 is not version $version"
  [[ $(readlink "$prefix/bin/platypus-mcp") == platy ]] || fail "$1 lacks the platypus-mcp link"
  for file in bash-completion/completions/platy fish/vendor_completions.d/platy.fish "zsh/$2/_platy"; do
    [[ -s $prefix/share/$file ]] || fail "$1 lacks share/$file"
  done
  ! grep -rlF "$checkout/" "$prefix" || fail "those files name the checkout"
  env -i PATH="$PATH" HOME="$scratch" TMPDIR="$scratch" \
    "$prefix/share/doc/platy/examples/demo/demo.sh" "$prefix/bin/platy" scripted >log 2>&1 ||
    fail "the example failed from $1: $(cat log)"
  echo "$1: the example's backlog landed"
}

deb=$(echo "$packages"/*.deb)
version=$(dpkg-deb --field "$deb" Version)
depends=$(dpkg-deb --field "$deb" Depends)
echo "Depends: $depends"
for package in git libc6 libgit2 libsqlite3; do
  [[ ", $depends" == *", $package"* ]] || fail "the .deb does not depend on $package"
done

dpkg-deb --extract "$deb" deb
try_prefix deb/usr vendor-completions

mkdir tarball
tar -xf "$packages"/*.tar.gz -C tarball --strip-components 1
try_prefix tarball site-functions
