// A Markdown file of a milestone: YAML front matter, then a body.
#ifndef PLATY_COORDINATOR_MILESTONES_DOCUMENT_H_
#define PLATY_COORDINATOR_MILESTONES_DOCUMENT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/backlog/yaml_fields.h"

namespace platy::milestones {

class Document {
 public:
  // `path` is relative to `root`, and names the file in errors. NOT_FOUND if it is missing.
  static absl::StatusOr<Document> Load(const std::string& root, const std::string& path);
  static absl::StatusOr<Document> Parse(const std::string& path, std::string bytes);

  // As it was read.
  const std::string& bytes() const { return bytes_; }
  // Without their line ends.
  std::vector<std::string>& lines() { return lines_; }
  const std::vector<std::string>& lines() const { return lines_; }
  // The index of the first line after the front matter; 0 if there is none.
  int body_start() const { return body_start_; }

  // The values of these keys of the front matter; "" for one that is missing.
  absl::StatusOr<std::vector<std::string>> Values(const std::vector<std::string>& keys) const;
  // Replaces the key's value, however it is written, or adds the key. `value` needs no escaping.
  void Set(const std::string& key, const std::string& value);

  // The lines as UTF-8, with the byte order mark and the line ends that the file had.
  std::string Encode() const;

 private:
  std::string path_;
  std::string bytes_;
  std::vector<std::string> lines_;
  int body_start_ = 0;
};

}  // namespace platy::milestones

#endif  // PLATY_COORDINATOR_MILESTONES_DOCUMENT_H_
