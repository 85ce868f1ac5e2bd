#include "common/git/large_files.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy::git {
namespace {

constexpr absl::string_view kVersionLine = "version https://git-lfs.github.com/spec/v1\n";
constexpr size_t kIdBytes = 32;

}  // namespace

std::optional<v1::LargeFile> ReadPointer(absl::string_view text) {
  if (!absl::ConsumePrefix(&text, kVersionLine)) return std::nullopt;
  v1::LargeFile file;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    int64_t size = 0;
    if (absl::ConsumePrefix(&line, "oid sha256:")) {
      if (IsLargeFileId(line)) file.set_id(std::string(line));
    } else if (absl::ConsumePrefix(&line, "size ") && absl::SimpleAtoi(line, &size)) {
      file.set_size(size);
    }
  }
  return !file.id().empty() && file.size() > 0 ? std::optional(file) : std::nullopt;
}

std::string PointerTo(const v1::LargeFile& file) {
  return absl::StrCat(kVersionLine, "oid sha256:", file.id(), "\nsize ", file.size(), "\n");
}

bool IsLargeFileId(absl::string_view text) {
  return text.size() == 2 * kIdBytes && text.find_first_not_of("0123456789abcdef") == text.npos;
}

absl::StatusOr<LargeFileStore> LargeFileStore::Of(const Git& git) {
  ASSIGN_OR_RETURN(const std::string git_dir,
                   git.Run({"rev-parse", "--path-format=absolute", "--git-common-dir"}));
  return LargeFileStore(std::filesystem::path(git_dir) /
                        git.Run({"config", "lfs.storage"}).value_or("lfs"));
}

bool LargeFileStore::empty() const { return ListDir(dir_ + "/objects").empty(); }

bool LargeFileStore::Has(const std::string& id) const { return Exists(PathOf(id)); }

absl::Status LargeFileStore::Send(const std::string& id,
                                  absl::FunctionRef<bool(absl::string_view)> sink) const {
  ASSIGN_OR_RETURN(const Fd file, OpenFile(PathOf(id), O_RDONLY | O_NOFOLLOW));
  for (std::string piece; true; piece.clear()) {
    const ssize_t size = ReadSome(file.get(), piece);
    if (size <= 0) return size == 0 ? absl::OkStatus() : FileError("read", PathOf(id));
    if (!sink(piece)) return absl::CancelledError("nobody takes the file any more");
  }
}

absl::Status LargeFileStore::Receive(const std::string& id,
                                     absl::FunctionRef<std::string()> source) const {
  // git-lfs clears this folder of what a kill has left.
  const std::string part = absl::StrCat(dir_, "/tmp/", id, "-", RandomId());
  RETURN_IF_ERROR(MakeDirs(DirName(part)));
  ASSIGN_OR_RETURN(const Fd file, OpenFile(part, O_WRONLY | O_CREAT | O_EXCL));
  EVP_MD_CTX* hash = EVP_MD_CTX_new();
  const absl::Cleanup release = [&] {
    EVP_MD_CTX_free(hash);
    unlink(part.c_str());
  };
  EVP_DigestInit_ex(hash, EVP_sha256(), nullptr);
  for (std::string piece = source(); !piece.empty(); piece = source()) {
    EVP_DigestUpdate(hash, piece.data(), piece.size());
    RETURN_IF_ERROR(WriteAll(file.get(), piece));
  }
  std::string digest(kIdBytes, '\0');
  EVP_DigestFinal_ex(hash, reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  if (absl::BytesToHexString(digest) != id) {
    return absl::DataLossError("the Git LFS file " + id + " is damaged, or did not arrive whole");
  }
  const std::string path = PathOf(id);
  RETURN_IF_ERROR(MakeDirs(DirName(path)));
  ASSIGN_OR_RETURN(const Fd folder, OpenFile(DirName(path), O_RDONLY));
  const bool kept =
      fsync(file.get()) == 0 && rename(part.c_str(), path.c_str()) == 0 && fsync(folder.get()) == 0;
  return kept ? absl::OkStatus() : FileError("write", path);
}

std::string LargeFileStore::PathOf(const std::string& id) const {
  return absl::StrCat(dir_, "/objects/", id.substr(0, 2), "/", id.substr(2, 2), "/", id);
}

}  // namespace platy::git
