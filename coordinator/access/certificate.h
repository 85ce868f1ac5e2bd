// The certificate by which other machines recognise the coordinator.
#ifndef PLATY_COORDINATOR_ACCESS_CERTIFICATE_H_
#define PLATY_COORDINATOR_ACCESS_CERTIFICATE_H_

#include <string>

#include "absl/status/statusor.h"
#include "platy/v1/fleet.pb.h"

namespace platy {

// The paths of the user's own PEM files. `authority` is optional.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string authority;
};

struct TlsIdentity {
  v1::Certificate certificate;
  // What a join string needs in order to trust it.
  v1::Join recognition;
};

// Self-signed, and valid whatever a machine's clock says, since it is trusted by being pinned.
absl::StatusOr<v1::Certificate> GenerateCertificate();
absl::StatusOr<TlsIdentity> IdentityOfGenerated(const v1::Certificate& certificate);

// Join strings trust the authority if there is one, else the chain's end if that is self-signed,
// else what each machine's system trusts.
absl::StatusOr<TlsIdentity> LoadIdentity(const TlsFiles& files);

}  // namespace platy

#endif  // PLATY_COORDINATOR_ACCESS_CERTIFICATE_H_
