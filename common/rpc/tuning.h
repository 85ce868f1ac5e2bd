#ifndef PLATY_COMMON_RPC_TUNING_H_
#define PLATY_COMMON_RPC_TUNING_H_

#include <grpc/impl/codegen/grpc_types.h>
#include <grpc/support/log.h>
#include <grpcpp/version_info.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace platy::rpc {

// For both ends of a connection. A fixed window takes the place of the pings that would size it.
inline constexpr std::pair<const char*, int> kChannelTuning[] = {
    {GRPC_ARG_HTTP2_BDP_PROBE, 0},
    {GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20},
    {GRPC_ARG_ENABLE_CHANNELZ, 0},
    // Most messages are small, and the buffer grows for those that are not.
    {GRPC_ARG_TCP_READ_CHUNK_SIZE, 512},
};

// For both ends of a connection between machines, where nothing else tells that the other has gone.
inline constexpr std::pair<const char*, int> kKeepAlive[] = {
    {GRPC_ARG_KEEPALIVE_TIME_MS, 5'000},
    {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 15'000},
    {GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1},
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
    {GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 1'000},
};

// gRPC prints each failed handshake and bind, which Platy reports in its own words. From 1.65 it
// logs through abseil, and has no such hook.
inline void QuietenGrpc() {
#if GRPC_CPP_VERSION_MINOR < 65
  if (std::getenv("GRPC_VERBOSITY") != nullptr) return;
  gpr_set_log_function([](gpr_log_func_args* entry) {
    if (std::strstr(entry->message, "assert") != nullptr) std::fputs(entry->message, stderr);
  });
#endif
}

// The headers in which a client says who it is.
inline constexpr char kTokenHeader[] = "authorization";
inline constexpr char kTokenScheme[] = "Bearer ";
inline constexpr char kWorkerHeader[] = "platy-worker-bin";
inline constexpr char kProtocolHeader[] = "platy-protocol";

}  // namespace platy::rpc

#endif  // PLATY_COMMON_RPC_TUNING_H_
