#ifndef PLATY_COMMON_RPC_TUNING_H_
#define PLATY_COMMON_RPC_TUNING_H_

#include <grpc/impl/codegen/grpc_types.h>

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

}  // namespace platy::rpc

#endif  // PLATY_COMMON_RPC_TUNING_H_
