#include "coordinator/access/access.h"

#include <openssl/crypto.h>

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "common/base/enums.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/rpc/join.h"
#include "coordinator/access/role_table.h"
#include "coordinator/access/screen.h"

namespace platy {
namespace {

constexpr size_t kHashBytes = 32;
constexpr size_t kIdBytes = 5;
constexpr size_t kLongestName = 80;
constexpr absl::Duration kLongestLifetime = absl::Hours(24 * 365 * 100);
// For this long, the holder of an ended credential is told why it is refused.
constexpr absl::Duration kRemembrance = absl::Hours(24 * 30);
constexpr char kCertificateKey[] = "tls";

int64_t NowMs() { return absl::ToUnixMillis(absl::Now()); }

std::string IdOf(const std::string& hash) {
  return absl::BytesToHexString(hash.substr(0, kIdBytes));
}

v1::Credential WithoutHash(v1::Credential credential) {
  credential.clear_token_hash();
  return credential;
}

absl::Status Refusal(absl::string_view cause) {
  return absl::UnauthenticatedError(
      absl::StrCat(cause, "; get a new one with `platy invite` on the coordinator's machine"));
}

absl::Status CheckValidAt(const v1::Credential& credential, int64_t time_ms) {
  if (credential.revoked_at() != 0) return Refusal("this join string has been revoked");
  if (credential.expires_at() != 0 && credential.expires_at() <= time_ms) {
    return Refusal("this join string has expired");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Access>> Access::Open(Store& store, std::optional<TlsIdentity> own,
                                                     OnExpiry on_expiry) {
  std::unique_ptr<Access> access(new Access(store, std::move(own), std::move(on_expiry)));
  RETURN_IF_ERROR(access->Load());
  access->timer_ = std::thread([self = access.get()] {
    while (const std::optional<std::string> id = self->AwaitExpiry()) {
      self->EndCalls(*id);
      self->on_expiry_(*id);
    }
  });
  return access;
}

Access::Access(Store& store, std::optional<TlsIdentity> own, OnExpiry on_expiry)
    : store_(store), on_expiry_(std::move(on_expiry)), identity_(std::move(own)) {}

Access::~Access() {
  {
    absl::MutexLock lock(&mutex_);
    closing_ = true;
    changed_.Signal();
  }
  if (timer_.joinable()) timer_.join();
}

absl::Status Access::Load() {
  absl::MutexLock lock(&mutex_);
  const int64_t long_ago = NowMs() - absl::ToInt64Milliseconds(kRemembrance);
  Batch forgotten;
  RETURN_IF_ERROR(store_.Scan(RowKind::kCredential, [&](const Row& row) {
    v1::Credential credential;
    if (!credential.ParseFromString(row.value)) return DamagedRow(row);
    const int64_t end =
        credential.revoked_at() != 0 ? credential.revoked_at() : credential.expires_at();
    if (end != 0 && end < long_ago) {
      forgotten.rows.push_back({row.kind, row.key});
    } else {
      entries_[row.key].credential = std::move(credential);
    }
    return absl::OkStatus();
  }));
  return forgotten.empty() ? absl::OkStatus() : store_.Commit(forgotten);
}

absl::Status Access::Save(const v1::Credential& credential) {
  RETURN_IF_ERROR(store_.Commit(
      {{{RowKind::kCredential, credential.id(), "", false, credential.SerializeAsString()}}}));
  absl::MutexLock lock(&mutex_);
  entries_[credential.id()].credential = credential;
  changed_.Signal();
  return absl::OkStatus();
}

absl::StatusOr<TlsIdentity> Access::Identity() {
  absl::MutexLock lock(&writing_);
  if (identity_) return *identity_;
  ASSIGN_OR_RETURN(const std::optional<Row> row,
                   store_.Get(RowKind::kCertificate, kCertificateKey));
  v1::Certificate certificate;
  if (!row) {
    ASSIGN_OR_RETURN(certificate, GenerateCertificate());
    RETURN_IF_ERROR(store_.Commit(
        {{{RowKind::kCertificate, kCertificateKey, "", false, certificate.SerializeAsString()}}}));
  } else if (!certificate.ParseFromString(row->value)) {
    return DamagedRow(*row);
  }
  ASSIGN_OR_RETURN(TlsIdentity identity, IdentityOfGenerated(certificate));
  identity_ = identity;
  return identity;
}

std::string Access::listening() const {
  absl::MutexLock lock(&mutex_);
  return listening_;
}

void Access::set_listening(std::string address) {
  absl::MutexLock lock(&mutex_);
  listening_ = std::move(address);
}

absl::StatusOr<v1::Credential> Access::Add(const v1::InviteRequest& request) {
  if (request.role() < v1::ROLE_VIEWER || request.role() > v1::ROLE_OPERATOR) {
    return absl::InvalidArgumentError("the role must be worker, operator or viewer");
  }
  if (request.token_hash().size() != kHashBytes || request.lifetime_ms() < 0 ||
      request.lifetime_ms() > absl::ToInt64Milliseconds(kLongestLifetime)) {
    return absl::InvalidArgumentError(
        "a token's SHA-256 is needed, and a lifetime of at most 100 years");
  }
  v1::Credential credential;
  credential.set_id(IdOf(request.token_hash()));
  credential.set_role(request.role());
  credential.set_name(OneLine(request.name(), kLongestName));
  credential.set_token_hash(request.token_hash());
  credential.set_created_at(NowMs());
  if (request.lifetime_ms() > 0) credential.set_expires_at(NowMs() + request.lifetime_ms());

  absl::MutexLock writing(&writing_);
  if (absl::MutexLock lock(&mutex_); entries_.count(credential.id()) != 0) {
    const v1::Credential& earlier = entries_.at(credential.id()).credential;
    if (earlier.token_hash() == request.token_hash()) return WithoutHash(earlier);
    return absl::AlreadyExistsError("another token has this id; try again");
  }
  RETURN_IF_ERROR(Save(credential));
  return WithoutHash(credential);
}

absl::StatusOr<v1::Credential> Access::Revoke(const std::string& id) {
  absl::MutexLock writing(&writing_);
  v1::Credential credential;
  {
    absl::MutexLock lock(&mutex_);
    const auto found = entries_.find(id);
    if (found == entries_.end()) {
      return absl::NotFoundError(absl::StrCat("no join string or worker is called \"",
                                              OneLine(id, 80), "\"; see `platy workers`"));
    }
    credential = found->second.credential;
  }
  if (credential.revoked_at() == 0) credential.set_revoked_at(NowMs());
  RETURN_IF_ERROR(Save(credential));
  EndCalls(id);
  return WithoutHash(credential);
}

std::vector<v1::Credential> Access::Valid() const {
  std::vector<v1::Credential> valid;
  absl::MutexLock lock(&mutex_);
  for (const auto& [id, entry] : entries_) {
    if (CheckValidAt(entry.credential, NowMs()).ok())
      valid.push_back(WithoutHash(entry.credential));
  }
  std::stable_sort(valid.begin(), valid.end(),
                   [](const auto& a, const auto& b) { return a.created_at() < b.created_at(); });
  return valid;
}

rpc::Gate Access::gate() { return std::bind_front(&Access::Admit, this); }

absl::StatusOr<rpc::Screen> Access::Admit(const rpc::Claims& claims, const rpc::Method* method,
                                          const rpc::CallPtr& call) {
  if (claims.token.empty()) {
    return absl::UnauthenticatedError("this needs a join string; `platy invite` makes one");
  }
  ASSIGN_OR_RETURN(const v1::Credential caller, Authenticate(claims.token, call));
  call->OnClosed([this, id = caller.id(), key = call.get()] {
    absl::MutexLock lock(&mutex_);
    entries_.at(id).calls.erase(key);
  });
  if (!claims.protocol.empty() && claims.protocol != kProtocol) {
    return absl::FailedPreconditionError(
        absl::StrCat("this Platy speaks protocol ", OneLine(claims.protocol, 10),
                     ", and the coordinator, Platy ", kVersion, ", speaks ", kProtocol,
                     "; upgrade the one with the lower number"));
  }
  if (!MayCall(caller.role(), method)) {
    return absl::PermissionDeniedError(
        absl::StrCat("the role ", Spell(caller.role()), " may not call ", method->name(), "; ",
                     MayCall(v1::ROLE_OPERATOR, method) ? "that needs an operator's join string"
                     : MayCall(v1::ROLE_WORKER, method) ? "that needs a worker's join string"
                                                        : "do that on the coordinator's machine"));
  }
  return std::bind_front(ScreenRequest, caller, claims.worker_id);
}

absl::StatusOr<v1::Credential> Access::Authenticate(const std::string& token,
                                                    const rpc::CallPtr& call) {
  const std::string hash = rpc::Sha256(token);
  absl::MutexLock lock(&mutex_);
  const auto found = entries_.find(IdOf(hash));
  if (found == entries_.end() || found->second.credential.token_hash().size() != kHashBytes ||
      CRYPTO_memcmp(found->second.credential.token_hash().data(), hash.data(), kHashBytes) != 0) {
    return Refusal("the coordinator does not know this join string");
  }
  RETURN_IF_ERROR(CheckValidAt(found->second.credential, NowMs()));
  found->second.calls[call.get()] = call;
  return WithoutHash(found->second.credential);
}

void Access::EndCalls(const std::string& id) {
  Entry ended;
  {
    absl::MutexLock lock(&mutex_);
    ended = entries_.at(id);
  }
  const absl::Status refusal = CheckValidAt(ended.credential, ended.credential.expires_at());
  for (const auto& [key, weak] : ended.calls) {
    if (const rpc::CallPtr call = weak.lock()) call->Finish(refusal);
  }
}

std::optional<std::string> Access::AwaitExpiry() {
  absl::MutexLock lock(&mutex_);
  while (!closing_) {
    absl::Time next = absl::InfiniteFuture();
    for (auto& [id, entry] : entries_) {
      const int64_t end = entry.credential.expires_at();
      if (end == 0 || entry.expiry_told) continue;
      entry.expiry_told = end <= NowMs();
      if (entry.expiry_told) return id;
      next = std::min(next, absl::FromUnixMillis(end));
    }
    changed_.WaitWithDeadline(&mutex_, next);
  }
  return std::nullopt;
}

}  // namespace platy
