#include "coordinator/access/certificate.h"

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/base/files.h"
#include "common/base/status.h"

namespace platy {
namespace {

// The same at every address, so that one certificate serves a standby too.
constexpr char kServerName[] = "platy-coordinator";
constexpr size_t kMostRoots = 4;
constexpr size_t kMostPemBytes = 1 << 20;

template <auto kFree>
struct Freer {
  template <typename Type>
  void operator()(Type* pointer) const {
    kFree(pointer);
  }
};
using Bio = std::unique_ptr<BIO, Freer<BIO_free>>;
using Key = std::unique_ptr<EVP_PKEY, Freer<EVP_PKEY_free>>;
using Cert = std::unique_ptr<X509, Freer<X509_free>>;
using Extension = std::unique_ptr<X509_EXTENSION, Freer<X509_EXTENSION_free>>;

// "" if `write` fails.
std::string Written(absl::FunctionRef<int(BIO*)> write) {
  const Bio bio(BIO_new(BIO_s_mem()));
  if (write(bio.get()) != 1) return "";
  std::string bytes(BIO_ctrl_pending(bio.get()), 0);
  BIO_read(bio.get(), bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

Bio Reading(const std::string& bytes) {
  return Bio(BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())));
}

absl::StatusOr<std::vector<Cert>> ParseChain(const std::string& pem, const std::string& name) {
  std::vector<Cert> chain;
  const Bio bio = Reading(pem);
  while (Cert next{PEM_read_bio_X509(bio.get(), nullptr, nullptr, nullptr)}) {
    chain.push_back(std::move(next));
  }
  if (chain.empty()) return absl::InvalidArgumentError(name + " holds no certificate in PEM");
  return chain;
}

void Trust(const Cert& root, v1::Join& join) {
  join.add_roots(Written([&](BIO* bio) { return i2d_X509_bio(bio, root.get()); }));
}

}  // namespace

absl::StatusOr<v1::Certificate> GenerateCertificate() {
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Cert cert(X509_new());
  X509_NAME* name = X509_get_subject_name(cert.get());
  const Extension host(X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name,
                                           absl::StrCat("DNS:", kServerName).c_str()));
  const bool made =
      key != nullptr && X509_set_version(cert.get(), X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set(X509_get_serialNumber(cert.get()), 1) == 1 &&
      ASN1_TIME_set_string_X509(X509_getm_notBefore(cert.get()), "19700101000000Z") == 1 &&
      ASN1_TIME_set_string_X509(X509_getm_notAfter(cert.get()), "99991231235959Z") == 1 &&
      X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>("Platy"), -1, -1, 0) == 1 &&
      X509_set_issuer_name(cert.get(), name) == 1 && X509_set_pubkey(cert.get(), key.get()) == 1 &&
      X509_add_ext(cert.get(), host.get(), -1) == 1 &&
      X509_sign(cert.get(), key.get(), EVP_sha256()) > 0;
  if (!made) return absl::InternalError("OpenSSL cannot make a certificate");
  v1::Certificate certificate;
  certificate.set_key(Written([&](BIO* bio) {
    return PEM_write_bio_PrivateKey(bio, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  }));
  certificate.set_chain(Written([&](BIO* bio) { return PEM_write_bio_X509(bio, cert.get()); }));
  return certificate;
}

absl::StatusOr<TlsIdentity> IdentityOfGenerated(const v1::Certificate& certificate) {
  ASSIGN_OR_RETURN(const auto chain, ParseChain(certificate.chain(), "the store's record"));
  TlsIdentity identity = {certificate};
  Trust(chain.front(), identity.recognition);
  identity.recognition.set_server_name(kServerName);
  return identity;
}

absl::StatusOr<TlsIdentity> LoadIdentity(const TlsFiles& files) {
  if (files.certificate.empty() || files.key.empty()) {
    return absl::InvalidArgumentError("a certificate of your own needs --tls-cert and --tls-key");
  }
  ASSIGN_OR_RETURN(const std::string chain_pem, ReadFile(files.certificate, kMostPemBytes));
  ASSIGN_OR_RETURN(const std::string key_pem, ReadFile(files.key, kMostPemBytes));
  ASSIGN_OR_RETURN(const auto chain, ParseChain(chain_pem, files.certificate));
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  const Key key(PEM_read_bio_PrivateKey(Reading(key_pem).get(), nullptr, no_passphrase, nullptr));
  if (key == nullptr) {
    return absl::InvalidArgumentError(files.key + " holds no key in PEM without a passphrase");
  }
  if (X509_check_private_key(chain.front().get(), key.get()) != 1) {
    return absl::InvalidArgumentError(
        absl::StrCat(files.key, " is not the key of the first certificate in ", files.certificate));
  }
  if (X509_cmp_current_time(X509_get0_notAfter(chain.front().get())) < 0) {
    return absl::InvalidArgumentError(files.certificate + " has expired");
  }
  TlsIdentity identity;
  identity.certificate.set_key(key_pem);
  identity.certificate.set_chain(chain_pem);
  if (!files.authority.empty()) {
    ASSIGN_OR_RETURN(const std::string pem, ReadFile(files.authority, kMostPemBytes));
    ASSIGN_OR_RETURN(const auto roots, ParseChain(pem, files.authority));
    if (roots.size() > kMostRoots) {
      return absl::InvalidArgumentError(absl::StrCat(files.authority, " holds more than ",
                                                     kMostRoots,
                                                     " certificates, too many for a join string"));
    }
    for (const Cert& root : roots) Trust(root, identity.recognition);
  } else if (X509_self_signed(chain.back().get(), /*verify_signature=*/1) == 1) {
    Trust(chain.back(), identity.recognition);
  }
  return identity;
}

}  // namespace platy
