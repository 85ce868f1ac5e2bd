#!/usr/bin/env bash
# Installs the Debian packages that are missing for one job.
set -euo pipefail

case "${1:-}" in
  build)
    packages=(bubblewrap ca-certificates ccache cmake g++ git libabsl-dev libc-ares-dev libcli11-dev
      libcpp-httplib-dev libgit2-dev libgmock-dev libgrpc++-dev libgtest-dev libmd4c-dev libpq-dev
      libprotobuf-dev libre2-dev libsqlite3-dev libssl-dev libtomlplusplus-dev libutf8proc-dev
      libyaml-cpp-dev mold ninja-build nlohmann-json3-dev pkg-config prometheus-cpp-dev
      protobuf-compiler zlib1g-dev)
    ;;
  check)
    # clang-tidy reads the sanitizers' headers too, which come with clang's runtime.
    packages=(cargo chromium clang-22 clang-format clang-tidy-22 fish fonts-dejavu-core git-lfs
      golang-go iproute2 libclang-rt-22-dev maven nftables postgresql python3-pytest python3-venv
      python3-wheel shellcheck zsh)
    # Node.js may have come from elsewhere, in a package that conflicts with Debian's.
    command -v npm >/dev/null || packages+=(nodejs npm)
    ;;
  sanitize)
    packages=(llvm-22)
    ;;
  package)
    packages=(dpkg-dev file)
    ;;
  bazel)
    packages=(bazel-bootstrap bazel-platforms bazel-rules-java bazel-rules-proto bazel-skylib)
    ;;
  *)
    echo "usage: $0 build|check|sanitize|package|bazel" >&2
    exit 2
    ;;
esac

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian; make sure that the like of these is installed: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  status=$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null || true)
  [[ $status == installed* ]] || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}"
