#include "coordinator/imports/open_work.h"

#include <re2/re2.h>

#include <map>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "coordinator/backlog/imported_items.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/sections.h"

namespace platy::imports {
namespace {

constexpr size_t kMostAncestors = 20;

const char* WordFor(Status status) {
  constexpr const char* kWords[] = {"open", "done", "dropped", "deferred", "optional", "broken"};
  return kWords[static_cast<int>(status)];
}

class Selection {
 public:
  Selection(const SourceFile& file, const Source& source) : file_(file), source_(source) {}

  OpenWork Select() && {
    for (const Entry& entry : source_.entries) {
      if (!entry.key.empty()) by_key_.emplace(entry.key, &entry);
    }
    for (const Entry& entry : source_.entries) {
      if (entry.status == Status::kDone || entry.status == Status::kDropped) continue;
      for (const Entry* ancestor : AncestorsOf(entry)) parents_.insert(ancestor);
    }
    for (const Entry& entry : source_.entries) Decide(entry);
    const std::string origin = Origin();
    for (const Entry* entry : work_.entries) work_.records.push_back(RecordOf(*entry, origin));
    return std::move(work_);
  }

 private:
  const Entry* Find(const std::string& key) const {
    const auto found = by_key_.find(key);
    return found == by_key_.end() ? nullptr : found->second;
  }

  // The nearest first. Entries that are each other's parents have none.
  std::vector<const Entry*> AncestorsOf(const Entry& entry) const {
    std::vector<const Entry*> ancestors;
    for (const Entry* next = Find(entry.parent);
         next != nullptr && ancestors.size() < kMostAncestors; next = Find(next->parent)) {
      if (next == &entry) return {};
      ancestors.push_back(next);
    }
    return ancestors;
  }

  void Decide(const Entry& entry) {
    const auto leave_out = [&](const std::string& kind, const std::string& reason) {
      work_.left_out.push_back({&entry, kind, reason});
    };
    if (entry.status == Status::kBroken) return leave_out("broken", entry.problem);
    if (entry.status != Status::kOpen)
      return leave_out(WordFor(entry.status), WordFor(entry.status));
    if (Find(entry.key) != &entry)
      return leave_out("broken", "it has the same id as " + Find(entry.key)->place);
    const std::vector<const Entry*> ancestors = AncestorsOf(entry);
    for (const Entry* ancestor : ancestors) {
      const Status status = ancestor->status;
      if (status != Status::kDropped && status != Status::kDeferred && status != Status::kOptional)
        continue;
      return leave_out(WordFor(status), absl::StrCat("its parent is ", WordFor(status)));
    }
    if (parents_.contains(&entry))
      return leave_out("parent", "a parent; its text goes to its children");
    work_.entries.push_back(&entry);
    items_within_[&entry].push_back(&entry);
    for (const Entry* ancestor : ancestors) items_within_[ancestor].push_back(&entry);
    if (entry.stage > 0) stages_[entry.stage].push_back(&entry);
  }

  std::set<std::string> DependenciesOf(const Entry& entry) {
    std::set<std::string> keys;
    if (const auto stage = stages_.find(entry.stage);
        stage != stages_.end() && stage != stages_.begin()) {
      for (const Entry* other : std::prev(stage)->second) keys.insert(other->key);
    }
    std::vector<const Entry*> family = AncestorsOf(entry);
    family.push_back(&entry);
    for (const Entry* member : family) {
      for (const std::string& key : member->after) {
        const Entry* other = Find(key);
        // Some children name their parent, and some parents their children.
        if (other != nullptr && (absl::c_linear_search(family, other) ||
                                 absl::c_linear_search(AncestorsOf(*other), member)))
          continue;
        const std::vector<const Entry*>& items = items_within_[other];
        for (const Entry* item : items) keys.insert(item->key);
        if (!items.empty() || (other != nullptr && other->status == Status::kDone)) continue;
        work_.warnings.push_back(
            absl::StrCat(entry.place, ": it does not wait for ", OneLine(key, 60), ", which is ",
                         other == nullptr                 ? "not in the source"
                         : other->status == Status::kOpen ? "left out"
                                                          : WordFor(other->status)));
      }
    }
    return keys;
  }

  std::string Origin() const {
    std::vector<std::string> names;
    for (const char* name : {"spec.md", "requirements.md", "plan.md", "design.md", "data-model.md",
                             "research.md", "prd.md"}) {
      if (source_.format == "checklist" || !Exists(absl::StrCat(DirName(file_.path), "/", name)))
        continue;
      names.push_back(
          absl::StrCat("`", file_.name.substr(0, file_.name.rfind('/') + 1), name, "`"));
    }
    return absl::StrCat(
        "\n\n## Source\n\nImported from `", file_.name,
        "`. Do only this item, and leave that as it is.",
        names.empty() ? "" : " The specification is in " + absl::StrJoin(names, ", ") + ".",
        source_.context.empty() ? "" : "\n\n", AsSectionBody(source_.context));
  }

  v1::NewItem RecordOf(const Entry& entry, const std::string& origin) {
    v1::NewItem record;
    record.set_title(OneLine(entry.title));
    record.set_priority(entry.priority);
    record.set_type_word(entry.type);
    record.set_area(kGeneral);
    std::string body = absl::StrCat("# ", record.title(), "\n\n", Or(entry.text, ""));
    if (!entry.criteria.empty())
      absl::StrAppend(&body, "\n\n## Acceptance\n\n- ", absl::StrJoin(entry.criteria, "\n- "));
    for (const Entry* ancestor : AncestorsOf(entry)) {
      // A child stands under the same headings as its parent.
      absl::StrAppend(
          &body, "\n\n## Part of: ", OneLine(ancestor->title), "\n\n",
          AsSectionBody(ancestor->text.substr(0, ancestor->text.find("\n\n## Under: "))));
      if (record.priority() == v1::PRIORITY_UNSPECIFIED) record.set_priority(ancestor->priority);
    }
    static constexpr LazyRE2 kBlankLines = {"\n{3,}"};
    body += origin;
    RE2::GlobalReplace(&body, *kBlankLines, "\n\n");
    record.set_body(CleanUtf8(body));
    *record.add_external_refs() = RefOf(file_, source_, entry.key);
    std::string stated = absl::StrCat(body, record.priority(), absl::StrJoin(entry.after, " "));
    for (const Entry* ancestor : AncestorsOf(entry)) stated += absl::StrJoin(ancestor->after, " ");
    record.mutable_external_refs(0)->set_source_hash(git::HashBlob(stated).substr(0, 16));
    for (const std::string& key : DependenciesOf(entry))
      record.add_depends_on_keys(KeyOf(RefOf(file_, source_, key)));
    return record;
  }

  const SourceFile& file_;
  const Source& source_;
  absl::flat_hash_map<std::string, const Entry*> by_key_;
  // Those with a child that is neither done nor dropped.
  std::set<const Entry*> parents_;
  // The items that an entry stands for: itself, or its descendants.
  std::map<const Entry*, std::vector<const Entry*>> items_within_;
  std::map<int, std::vector<const Entry*>> stages_;
  OpenWork work_;
};

}  // namespace

v1::ExternalRef RefOf(const SourceFile& file, const Source& source, const std::string& key) {
  v1::ExternalRef ref;
  ref.set_provider(source.format);
  ref.set_kind("task");
  ref.set_id(OneLine(absl::StrCat(file.name, "#", key), 2000));
  return ref;
}

OpenWork OpenWorkOf(const SourceFile& file, const Source& source) {
  return Selection(file, source).Select();
}

}  // namespace platy::imports
