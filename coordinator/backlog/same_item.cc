#include "coordinator/backlog/same_item.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/item_identity.h"

namespace platy {
namespace {

bool AreSame(const v1::ItemIdentity& a, const v1::ItemIdentity& b) {
  return !a.uid().empty() && !b.uid().empty() ? a.uid() == b.uid() : a.digest() == b.digest();
}

bool IsAmong(const v1::ItemIdentity& item, const std::vector<v1::ItemIdentity>& others) {
  return std::any_of(others.begin(), others.end(),
                     [&](const v1::ItemIdentity& other) { return AreSame(item, other); });
}

}  // namespace

Match ItemMatcher::Compare(const v1::ItemIdentity& meant, const std::string& commit,
                           const v1::Item& item) {
  if (!meant.uid().empty() && !item.uid().empty())
    return meant.uid() == UidInTrailers(item.uid()) ? Match::kSame : Match::kDifferent;
  // A file that is being edited may not parse, and is no new item for that.
  if (history_.tip().empty() || item.title().empty()) return Match::kSame;
  const bool says_nothing = meant.digest().empty();
  if (!says_nothing && meant.digest() == Digest(item)) return Match::kSame;
  const auto& events = history_.EventsOf(item.path());
  const bool was_made_again = events.size() > 1;
  if (!was_made_again && (says_nothing || HaveSameTitle(meant.digest(), Digest(item))))
    return Match::kSame;

  if (std::exchange(events_version_, history_.events_version()) != events_version_)
    matches_.clear();
  const std::string key = absl::StrCat(commit, " ", item.path(), " ", Digest(item), item.uid());
  if (const auto known = matches_.find(key); known != matches_.end()) return known->second;
  return matches_[key] = CompareByHistory(meant, commit, item, was_made_again);
}

const v1::Item* ItemMatcher::Archived(const std::string& item_id) {
  if (history_.tip().empty()) return nullptr;
  const std::string path = absl::StrCat(history_.items_dir(), "/", item_id, ".md");
  const auto& events = history_.EventsOf(path);
  if (events.empty() || !events.back()->after().empty()) return nullptr;
  const std::string& blob = events.back()->before();
  const auto [entry, is_new] = archived_.try_emplace(blob + path);
  if (is_new) entry->second = ParseItem(path, history_.repository().ReadBlob(blob).value_or(""));
  return &entry->second;
}

void ItemMatcher::StartRound() { earlier_digests_ = std::exchange(digests_, {}); }

const std::string& ItemMatcher::Digest(const v1::Item& item) {
  const auto [entry, is_new] = digests_.try_emplace(&item);
  if (is_new) {
    const auto earlier = earlier_digests_.find(&item);
    entry->second = earlier != earlier_digests_.end() ? earlier->second : DigestOf(item);
  }
  return entry->second;
}

std::optional<v1::ItemIdentity> ItemMatcher::IdentityInBlob(const std::string& blob,
                                                            const v1::Item& item) {
  if (blob.empty()) return std::nullopt;
  const absl::StatusOr<std::string> text = history_.repository().ReadBlob(blob);
  if (!text.ok()) return std::nullopt;
  return IdentityOf(ParseItem(item.path(), *text));
}

// Whether, after `commit` or beside it, the file was deleted and a different item made in its
// place.
bool ItemMatcher::WasReplaced(const v1::ItemIdentity& meant, const std::string& commit,
                              const v1::Item& item) {
  const git::Repository& repository = history_.repository();
  // The versions of the item that the commit was for.
  std::vector<v1::ItemIdentity> versions = {meant};
  const auto add_version = [&](const std::string& blob) {
    if (const auto version = IdentityInBlob(blob, item)) versions.push_back(*version);
  };
  add_version(repository.EntryAt(commit, item.path()).value_or(git::Entry()).id);
  bool replaced = false, deleted = false;
  for (const v1::PathChange* event : history_.EventsOf(item.path())) {
    if (repository.HasCommit(commit) && repository.Contains(commit, event->commit())) continue;
    deleted = event->after().empty();
    if (deleted) {
      if (!replaced) add_version(event->before());
    } else if (versions.size() == 1) {
      // The item was committed only after its work.
      add_version(event->after());
    } else if (const auto added = IdentityInBlob(event->after(), item)) {
      replaced = !IsAmong(*added, versions);
    }
  }
  return (replaced || deleted) && !IsAmong(IdentityOf(item), versions);
}

Match ItemMatcher::CompareByHistory(const v1::ItemIdentity& meant, const std::string& commit,
                                    const v1::Item& item, bool was_made_again) {
  if (was_made_again && WasReplaced(meant, commit, item)) return Match::kDifferent;
  if (meant.digest().empty() || HaveSameTitle(meant.digest(), Digest(item))) return Match::kSame;
  // Only one of the two has a uid, and they have nothing else in common.
  if (!meant.uid().empty() || !item.uid().empty()) return Match::kDifferent;
  // Its title has changed. That was an edit only if git has followed the file all along.
  const git::Repository& repository = history_.repository();
  const auto has_file = [&](const std::string& at) {
    return repository.EntryAt(at, item.path()).value_or(git::Entry()).mode != 0;
  };
  if (!has_file(repository.LocalTip("").value_or(""))) return Match::kUnclear;
  if (has_file(commit)) return Match::kSame;
  const auto& events = history_.EventsOf(item.path());
  const auto added = events.empty() ? std::nullopt : IdentityInBlob(events.back()->after(), item);
  return added && HaveSameTitle(added->digest(), meant.digest()) ? Match::kSame : Match::kUnclear;
}

}  // namespace platy
