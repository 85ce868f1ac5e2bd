#include "coordinator/backlog/imported_items.h"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "coordinator/backlog/graph.h"
#include "coordinator/backlog/item_edit.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/new_item.h"

namespace platy {
namespace {

std::string PlainKey(const std::string& key) { return absl::AsciiStrToLower(key); }

// The part of the key that the entries of one file share.
std::string SourceOf(const v1::ExternalRef& ref) {
  const std::string key = PlainKey(KeyOf(ref));
  return key.substr(0, key.rfind('#') + 1);
}

// The locator of an item's ref says what was written, so that an edit shows.
std::string SnapshotOf(const v1::Item& item) {
  constexpr size_t kDigits = 16;
  std::string text =
      absl::StrCat(item.title(), "\n", item.priority(), item.type(), item.type_word(), item.area(),
                   "\n", absl::StrJoin(item.depends_on(), " "), "\n", item.body());
  std::erase_if(text, absl::ascii_isspace);
  return "snapshot:" + git::HashBlob(text).substr(0, kDigits);
}

// It is not synced: there may be thousands, and their source is still there.
absl::Status CreateQuickly(const std::string& path, const std::string& text) {
  ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_WRONLY | O_CREAT | O_EXCL));
  if (WriteAll(file.get(), text).ok()) return absl::OkStatus();
  const absl::Status error = FileError("write", path);
  unlink(path.c_str());
  return error;
}

class Writer {
 public:
  Writer(Project& project, const std::vector<v1::NewItem>& records, const ImportOptions& options)
      : root_(project.layout().root),
        view_(project.View()),
        records_(records),
        options_(options),
        entries_(records.size()),
        edges_(records.size()) {}

  absl::StatusOr<std::vector<ImportedItem>> Write() {
    if (!view_.config.problems.empty())
      return absl::InvalidArgumentError(absl::StrJoin(view_.config.problems, "\n"));
    NoteItems();
    GiveIds();
    LinkRecords();
    if (!options_.dry_run) RETURN_IF_ERROR(MakeDirs(root_ + "/" + view_.config.items_dir));
    // Dependencies go first, so that an import that is cut short leaves a sound backlog.
    for (const int index : Order(edges_).order) {
      if (entries_[index].result.id.empty()) continue;
      RETURN_IF_ERROR(InContext(records_[index].external_refs(0).id(), WriteOne(index)));
    }
    std::vector<ImportedItem> results;
    results.reserve(entries_.size());
    for (Entry& entry : entries_) results.push_back(std::move(entry.result));
    return results;
  }

 private:
  struct Entry {
    ImportedItem result;
    // What it was imported as before, or null.
    const BacklogItem* item = nullptr;
    // Items that it depends on and that are not among the records.
    std::vector<std::string> earlier;
  };

  // The item that the record was imported as, or null.
  const BacklogItem* ItemOf(const v1::NewItem& record) {
    const v1::ExternalRef& ref = record.external_refs(0);
    const std::string key = PlainKey(KeyOf(ref));
    if (const auto unmoved = unmoved_.find(key); unmoved != unmoved_.end()) return unmoved->second;
    // Titles such as "Checkpoint" may be used many times.
    if (auto& same = moved_[SourceOf(ref) + record.title()]; !same.empty()) {
      const auto open = absl::c_find_if(same, [](const auto* item) { return !item->closed(); });
      const BacklogItem* item = open != same.end() ? *open : same.front();
      std::erase(same, item);
      return item;
    }
    const auto other = reworded_.find(key);
    return other == reworded_.end() ? nullptr : other->second;
  }

  void NoteItems() {
    std::set<std::string> titles;
    for (const auto& [key, title] : options_.titles) titles.insert(title);
    for (const BacklogItem& item : view_.backlog->items()) {
      const std::string& title = item.file->title();
      for (const v1::ExternalRef& ref : item.file->external_refs()) {
        known_.emplace(PlainKey(KeyOf(ref)), &item);
        const auto entry = options_.titles.find(KeyOf(ref));
        if (entry != options_.titles.end() && entry->second == title) {
          unmoved_[PlainKey(KeyOf(ref))] = &item;
        } else if (titles.contains(title)) {
          moved_[SourceOf(ref) + title].push_back(&item);
        } else {
          reworded_.emplace(PlainKey(KeyOf(ref)), &item);
        }
      }
    }
  }

  void GiveIds() {
    FreeIds free_ids(view_);
    int room = options_.limit;
    for (size_t i = 0; i < records_.size(); ++i) {
      const std::string key = PlainKey(KeyOf(records_[i].external_refs(0)));
      Entry& entry = entries_[i];
      ImportedItem& result = entry.result;
      if (!indexes_.emplace(key, static_cast<int>(i)).second) {
        result.note = "it is given twice";
      } else if (const BacklogItem* item = ItemOf(records_[i])) {
        entry.item = item;
        result = {.id = entry.item->id(), .path = entry.item->file->path()};
      } else if (const absl::Status fits = Try(records_[i]); !fits.ok()) {
        result.note = MessageOf(fits);
      } else if (--room < 0) {
        result.note = "it is past the limit; call again";
      } else {
        result.id = free_ids.Next(options_.id_prefix);
        result.path = absl::StrCat(view_.config.items_dir, "/", result.id, ".md");
      }
    }
  }

  static absl::Status Try(const v1::NewItem& record) {
    if (record.ByteSizeLong() > kMaxProjectFileBytes / 2)
      return absl::InvalidArgumentError("it is larger than 500 kB");
    return PreviewOf(record, {}).status();
  }

  void LinkRecords() {
    for (size_t i = 0; i < records_.size(); ++i) {
      for (const std::string& given : records_[i].depends_on_keys()) {
        const std::string key = PlainKey(given);
        if (const auto other = indexes_.find(key); other != indexes_.end()) {
          if (!entries_[other->second].result.id.empty()) edges_[i].push_back(other->second);
        } else if (const auto known = known_.find(key); known != known_.end()) {
          entries_[i].earlier.push_back(known->second->id());
        }
      }
    }
    for (Ordering ordering = Order(edges_); !ordering.cycles.empty(); ordering = Order(edges_)) {
      for (const std::vector<int>& cycle : ordering.cycles) {
        // The first node is repeated at the end, so one of two neighbours depends on the other.
        const bool forward = absl::c_linear_search(edges_[cycle[0]], cycle[1]);
        const int from = cycle[forward ? 0 : 1], to = cycle[forward ? 1 : 0];
        std::erase(edges_[from], to);
        entries_[from].result.note = absl::StrCat("it does not wait for ", entries_[to].result.id,
                                                  ", as that would be a dependency cycle");
      }
    }
  }

  Strings DependenciesOf(int index) const {
    const Entry& entry = entries_[index];
    std::vector<std::string> ids = entry.earlier;
    for (const int other : edges_[index]) ids.push_back(entries_[other].result.id);
    // A source may forget a dependency once that is done.
    for (int i = 0; entry.item != nullptr && i < entry.item->file->depends_on_size(); ++i) {
      const BacklogItem* other = view_.backlog->Find(entry.item->file->depends_on(i));
      if (other != nullptr && other->closed()) ids.push_back(other->id());
    }
    absl::c_sort(ids, ByItemId());
    return {ids.begin(), std::unique(ids.begin(), ids.end())};
  }

  absl::Status WriteOne(int index) {
    Entry& entry = entries_[index];
    ASSIGN_OR_RETURN(const ItemPreview preview, PreviewOf(records_[index], DependenciesOf(index)));
    v1::Item item = ComposeItem(records_[index], preview, entry.result.id);
    item.mutable_external_refs(0)->set_locator(SnapshotOf(item));
    item.mutable_external_refs(0)->set_imported_at(now_);
    if (entry.item != nullptr) return Update(item, entry);
    ASSIGN_OR_RETURN(const std::string text, CheckedText(item, entry.result.path));
    entry.result.fate = ImportedItem::kCreated;
    return options_.dry_run ? absl::OkStatus()
                            : CreateQuickly(root_ + "/" + entry.result.path, text);
  }

  absl::Status Update(v1::Item wanted, Entry& entry) const {
    const v1::Item& file = *entry.item->file;
    const v1::ExternalRef ref = wanted.external_refs(0);
    auto& refs = *wanted.mutable_external_refs() = file.external_refs();
    v1::ExternalRef& earlier = *absl::c_find_if(refs, [&](const auto& each) {
      return options_.titles.empty() ? PlainKey(KeyOf(each)) == PlainKey(KeyOf(ref))
                                     : SourceOf(each) == SourceOf(ref);
    });
    const bool is_edited = earlier.locator() != SnapshotOf(file) || !file.problems().empty();
    const bool is_same_source = ref.has_source_hash() && earlier.source_hash() == ref.source_hash();
    if (entry.item->closed() && ref.has_source_hash() && earlier.has_source_hash() &&
        !is_same_source && earlier.locator() != ref.locator()) {
      entry.result.note =
          "it has changed, but " + file.id() + " is closed; add an item for what is left to do";
      return absl::OkStatus();
    }
    if (earlier.locator() == ref.locator() || entry.item->closed() ||
        (is_edited && is_same_source)) {
      entry.result.note = "it is " + file.id() + " already";
      return absl::OkStatus();
    }
    const std::string path = root_ + "/" + file.path();
    ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMaxProjectFileBytes));
    absl::StatusOr<ItemEditor> editor = ItemEditor::Open(bytes);
    if (is_edited || !editor.ok()) {
      entry.result.note = "it has changed, but so has " + file.id() + ", which is left as it is";
      return absl::OkStatus();
    }
    earlier = ref;
    for (const auto& [key, yaml] : FormatKeys(wanted)) {
      for (const char* imported :
           {"title", "priority", "type", "area", "depends_on", "external_refs"}) {
        if (key == imported) editor->SetKey(key, yaml);
      }
    }
    editor->SetBody(wanted.body());
    entry.result.fate = ImportedItem::kUpdated;
    return options_.dry_run ? absl::OkStatus() : ReplaceIfUnchanged(path, bytes, editor->bytes());
  }

  const std::string root_;
  const ProjectView view_;
  const std::vector<v1::NewItem>& records_;
  const ImportOptions& options_;
  const std::string now_ = absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::Now(), absl::UTCTimeZone());
  std::vector<Entry> entries_;
  Dependencies edges_;
  // Both by key.
  absl::flat_hash_map<std::string, const BacklogItem*> known_;
  absl::flat_hash_map<std::string, int> indexes_;
  // The known items, in the order in which a record is matched with them. By key: those whose entry
  // has their title. By source and title: those whose title is another entry's. By key: the rest.
  absl::flat_hash_map<std::string, const BacklogItem*> unmoved_;
  absl::flat_hash_map<std::string, std::vector<const BacklogItem*>> moved_;
  absl::flat_hash_map<std::string, const BacklogItem*> reworded_;
};

}  // namespace

std::string KeyOf(const v1::ExternalRef& ref) {
  return absl::StrCat(ref.provider(), ":", ref.kind(), ":", ref.id());
}

absl::StatusOr<std::vector<ImportedItem>> WriteImported(Project& project,
                                                        const std::vector<v1::NewItem>& records,
                                                        const ImportOptions& options) {
  return Writer(project, records, options).Write();
}

}  // namespace platy
