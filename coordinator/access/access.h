// Who may call the coordinator with a token, and how they recognise it.
#ifndef PLATY_COORDINATOR_ACCESS_ACCESS_H_
#define PLATY_COORDINATOR_ACCESS_ACCESS_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "common/rpc/server.h"
#include "coordinator/access/certificate.h"
#include "coordinator/store/store.h"

namespace platy {

// Thread-safe. It must outlive the servers that use its gate.
class Access {
 public:
  // Told the id of each credential that has expired, on a thread of Access's own.
  using OnExpiry = std::function<void(const std::string&)>;

  // Without an identity of the user's own, one is generated when it is first needed.
  static absl::StatusOr<std::unique_ptr<Access>> Open(Store& store, std::optional<TlsIdentity> own,
                                                      OnExpiry on_expiry);
  ~Access();

  absl::StatusOr<TlsIdentity> Identity();

  // The address of the coordinator's TLS listener, if it has one.
  std::string listening() const;
  void set_listening(std::string address);

  // The credentials that these return have no hash.
  absl::StatusOr<v1::Credential> Add(const v1::InviteRequest& request);
  // Ends the calls that are being made with it.
  absl::StatusOr<v1::Credential> Revoke(const std::string& id);
  // Oldest first.
  std::vector<v1::Credential> Valid() const;

  // Admits a call if its token is valid and the role table allows it, and then screens it.
  rpc::Gate gate();

 private:
  struct Entry {
    v1::Credential credential;
    std::map<rpc::Call*, std::weak_ptr<rpc::Call>> calls;
    bool expiry_told = false;
  };

  Access(Store& store, std::optional<TlsIdentity> own, OnExpiry on_expiry);

  absl::Status Load();
  absl::Status Save(const v1::Credential& credential);
  absl::StatusOr<rpc::Screen> Admit(const rpc::Claims& claims, const rpc::Method* method,
                                    const rpc::CallPtr& call);
  absl::StatusOr<v1::Credential> Authenticate(const std::string& token, const rpc::CallPtr& call);
  void EndCalls(const std::string& id);
  // Waits until a credential expires. Nothing when closing.
  std::optional<std::string> AwaitExpiry();

  Store& store_;
  const OnExpiry on_expiry_;

  // Held while writing to the store, so that the gate never waits for that.
  absl::Mutex writing_;
  std::optional<TlsIdentity> identity_ ABSL_GUARDED_BY(writing_);

  mutable absl::Mutex mutex_ ABSL_ACQUIRED_AFTER(writing_);
  absl::CondVar changed_;
  // By id.
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::string listening_ ABSL_GUARDED_BY(mutex_);
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread timer_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_ACCESS_ACCESS_H_
