#!/usr/bin/env bash
# Prints a header in which FUNCTION() maps each file's path under FOLDER to its text.
# Usage: embed.sh FUNCTION FOLDER FILE...
set -euo pipefail

cat <<END
#pragma once
#include <map>
#include <string>
namespace platy {
inline const std::map<std::string, std::string>& $1() {
  static const auto* const kFiles = new std::map<std::string, std::string>{
END
for file in "${@:3}"; do
  printf '{"%s", R"embedded(' "${file#"$2"/}"
  cat "$file"
  echo ')embedded"},'
done
echo '}; return *kFiles; } }'
