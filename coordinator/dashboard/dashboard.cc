#include "coordinator/dashboard/dashboard.h"

#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/access/access.h"
#include "coordinator/dashboard/item_text.h"
#include "coordinator/dashboard/project_watch.h"
#include "platy/v1/dashboard.pb.h"

namespace platy::dashboard {
namespace {

constexpr char kLoopback[] = "127.0.0.1";

}  // namespace

Dashboard::Dashboard(Services& services, std::shared_ptr<http::Interpreter> interpreter)
    : services_(services),
      interpreter_(std::move(interpreter)),
      lender_(services.project.layout().state_dir() + "/dashboard.tokens") {}

void Dashboard::AddHandlers(rpc::Handlers& handlers) {
  Serve(services_, handlers, DescribeItem);
  Serve(services_, handlers, SaveItem);
  handlers.AddStream<v1::WatchProjectRequest>(
      [this](const v1::WatchProjectRequest& request, rpc::Call& call) {
        return WatchProject(services_, lender_, request, call);
      });
  handlers.Add<v1::OpenDashboardRequest>(
      [this](const v1::OpenDashboardRequest& request,
             rpc::Call&) -> absl::StatusOr<v1::OpenDashboardResponse> {
        // First, so that a page that is still open never finds the port without the environment.
        if (!request.token_hash().empty())
          lender_.Lend(request.token_hash(), request.environment());
        v1::OpenDashboardResponse response;
        ASSIGN_OR_RETURN(*response.mutable_origin(), OpenOnLoopback());
        return response;
      });
}

rpc::Gate Dashboard::Lending(rpc::Gate gate) {
  return [this, gate = std::move(gate)](const rpc::Claims& claims, const rpc::Method* method,
                                        const rpc::CallPtr& call) -> absl::StatusOr<rpc::Screen> {
    ASSIGN_OR_RETURN(rpc::Screen screen, gate(claims, method, call));
    const bool watches = method->input_type() == v1::WatchProjectRequest::descriptor();
    const auto* field =
        method->input_type()->FindFieldByName(watches ? "token_hash" : "environment");
    if (field == nullptr) return screen;
    return rpc::Screen(
        [this, screen, field, watches, hash = rpc::Sha256(claims.token)](rpc::Message& request) {
          if (screen) RETURN_IF_ERROR(screen(request));
          if (watches) {
            request.GetReflection()->SetString(&request, field, hash);
          } else if (const std::shared_ptr<const Strings> variables = lender_.EnvironmentOf(hash)) {
            for (const std::string& variable : *variables)
              request.GetReflection()->AddString(&request, field, variable);
          }
          return absl::OkStatus();
        });
  };
}

void Dashboard::Connect(rpc::Server& server) {
  absl::MutexLock lock(&mutex_);
  ever_connected_ = true;
  if (interpreter_ != nullptr) site_ = std::make_unique<Site>(*server.NewClient(), *interpreter_);
}

void Dashboard::Close() {
  absl::MutexLock lock(&mutex_);
  ever_connected_ = true;
  if (site_ != nullptr) site_->Close();
  listeners_.clear();
  loopback_origin_.clear();
  site_.reset();
}

absl::StatusOr<std::string> Dashboard::Listen(const std::string& address) {
  ASSIGN_OR_RETURN(const rpc::Address parsed, rpc::ParseAddress(address));
  absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(const http::Listener* listener, AddListener(parsed));
  return listener->origin();
}

bool Dashboard::listening() const {
  absl::MutexLock lock(&mutex_);
  return !listeners_.empty();
}

absl::StatusOr<const http::Listener*> Dashboard::AddListener(const rpc::Address& address) {
  if (site_ == nullptr) return absl::UnavailableError("this coordinator serves no HTTP now");
  std::optional<v1::Certificate> certificate;
  if (!http::IsLoopback(address.host)) {
    ASSIGN_OR_RETURN(const TlsIdentity identity, services_.access.Identity());
    certificate = identity.certificate;
  }
  ASSIGN_OR_RETURN(
      std::unique_ptr<http::Listener> listener,
      http::Listener::Start(address, certificate, std::bind_front(&Site::Answer, site_.get())));
  if (!certificate) loopback_origin_ = listener->origin();
  return listeners_.emplace_back(std::move(listener)).get();
}

absl::StatusOr<std::string> Dashboard::OpenOnLoopback() {
  absl::MutexLock lock(&mutex_, absl::Condition(&ever_connected_));
  if (!loopback_origin_.empty()) return loopback_origin_;
  // On the port of last time, pages and tunnels that are still open find this coordinator.
  const std::string note = services_.project.layout().state_dir() + "/dashboard.port";
  const std::string port = Or(ReadFile(note).value_or(""), "0");
  const absl::StatusOr<rpc::Address> last = rpc::ParseAddress(absl::StrCat(kLoopback, ":", port));
  if (last.ok() && last->port != 0 && AddListener(*last).ok()) return loopback_origin_;
  ASSIGN_OR_RETURN(const http::Listener* listener, AddListener({kLoopback, 0}));
  WriteFile(note, absl::StrCat(listener->port(), "\n")).IgnoreError();
  return loopback_origin_;
}

}  // namespace platy::dashboard
